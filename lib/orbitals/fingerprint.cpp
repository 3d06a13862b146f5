#include "orbitals/fingerprint.hpp"

#include <xxhash.h>

namespace torcc {
namespace {

template <class Values>
Fingerprint hash(const Values& values, std::uint64_t seed = 0) {
  const auto bytes = std::as_bytes(std::span(values));
  const XXH128_hash_t digest = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return {digest.low64, digest.high64};
}

void add_to(Fingerprint& sum, const Fingerprint& term) {
  sum[0] += term[0];
  sum[1] += term[1];
}

}  // namespace

void FactorHash::add(int spin, Range rows, std::span<const double> values) {
  const Size length = std::ssize(values) / rows.size();
  for (Size row = 0; row < rows.size(); ++row) {
    add_to(sum_, hash(values.subspan(row * length, length), 2 * (rows.begin + row) + spin));
  }
}

Fingerprint FactorHash::fingerprint(const World& world, const IntegralsHeader& header, const Labels& labels,
                                    Size frozen, double fno_threshold) const {
  Fingerprint factors{};
  for (const Fingerprint& sum : world.gather(std::vector{sum_})) add_to(factors, sum);
  // An import's factors and Fock matrices vary with rounding, so the hash of its source stands for both.
  const Fingerprint integrals = header.source_hash ? Fingerprint{*header.source_hash} : factors;
  std::vector parts{integrals, hash(std::array{static_cast<double>(frozen), fno_threshold})};
  for (Size spin = 0; spin < std::ssize(header.spins); ++spin) {
    if (!header.source_hash) parts.push_back(hash(header.spins[spin].fock.values));
    parts.push_back(hash(header.spins[spin].occupation));
    parts.push_back(hash(labels.irreps[spin]));
  }
  return hash(parts);
}

}  // namespace torcc
