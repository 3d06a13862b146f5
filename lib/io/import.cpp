#include "io/import.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "comm/window.hpp"
#include "core/precision.hpp"
#include "io/hamiltonian_file.hpp"
#include "io/irreps.hpp"
#include "io/occupation_search.hpp"

namespace torcc {
namespace {

FoundDeterminant choose_determinant(const ForeignHamiltonian& hamiltonian, const std::optional<OrbitalLists>& given) {
  if (!given) return find_hartree_fock(hamiltonian);
  const Size electrons = hamiltonian.electrons[0] + hamiltonian.electrons[1];
  return {{hamiltonian, to_occupation(*given, hamiltonian.orbitals, electrons)}, "the occupation key"};
}

Reference reference_of(const ForeignHamiltonian& hamiltonian, const Occupation& occupation) {
  if (!hamiltonian.restricted()) return Reference::uhf;
  if (occupation[0] == occupation[1]) return Reference::rhf;
  const bool high_spin = std::ranges::equal(occupation[0], occupation[1], std::greater_equal());
  return high_spin ? Reference::rohf : Reference::uhf;
}

std::uint64_t hash_of(const ForeignHamiltonian& hamiltonian) {
  std::uint64_t hash = XXH3_64bits_withSeed(&hamiltonian.constant, real_bytes, hamiltonian.two_electron_hash);
  for (const Matrix& h : hamiltonian.one_electron) {
    hash = XXH3_64bits_withSeed(h.values.data(), h.values.size() * real_bytes, hash);
  }
  return hash;
}

/// Each rank's share of the vectors lies in a window, where any rank can read it.
class ImportedIntegrals final : public Integrals {
 public:
  ImportedIntegrals(const World& world, IntegralsHeader header, Size length, const CholeskyVectors& on_root)
      : world_(world), header_(std::move(header)), length_(length), window_(world, share_bytes()) {
    if (world.is_root()) {
      for (int rank = 0; rank < world.size(); ++rank) {
        const Range rows = rows_of(rank);
        window_.put(rank, 0, std::as_bytes(std::span(on_root.row(rows.begin), rows.size() * length_)));
      }
    }
    Window::synchronize(world);
  }

  [[nodiscard]] const IntegralsHeader& header() const override { return header_; }

  void read_factors(int spin, Range rows, std::span<double> values) const override {
    const Size pairs = triangle(header_.orbitals);
    TORCC_ASSERT(rows.begin >= 0 && rows.end <= header_.auxiliary && std::ssize(values) == rows.size() * pairs);
    const Size first_pair = length_ > pairs ? spin * pairs : 0;
    Requests requests;
    int owner = 0;
    for (Size row = rows.begin; row < rows.end; ++row) {
      while (rows_of(owner).end <= row) ++owner;
      const Size offset = ((row - rows_of(owner).begin) * length_ + first_pair) * real_bytes;
      const auto into = std::as_writable_bytes(values.subspan((row - rows.begin) * pairs, pairs));
      if (const std::byte* memory = window_.address(owner)) {
        std::memcpy(into.data(), memory + offset, into.size());
      } else {
        window_.get(owner, offset, into, requests);
      }
    }
    requests.wait();
  }

  [[nodiscard]] Size resident_bytes() const override {
    return share_bytes() + std::ssize(header_.spins) * header_.orbitals * header_.orbitals * real_bytes;
  }

 private:
  [[nodiscard]] Range rows_of(int rank) const { return share(header_.auxiliary, world_.size(), rank); }
  [[nodiscard]] Size share_bytes() const { return rows_of(world_.rank()).size() * length_ * real_bytes; }

  World world_;
  IntegralsHeader header_;
  Size length_;
  Window window_;
};

}  // namespace

IntegralsHeader make_header(const ForeignHamiltonian& hamiltonian, const std::optional<OrbitalLists>& occupied) {
  const FoundDeterminant found = choose_determinant(hamiltonian, occupied);
  const Determinant& determinant = found.determinant;
  IntegralsHeader header;
  header.reference = reference_of(hamiltonian, determinant.occupation);
  header.reference_energy = determinant.energy;
  header.approximation = hamiltonian.approximation;
  header.origin =
      fmt::format("occupation {}, from {}; {}Hartree-Fock (Brillouin's condition {} {:.0e})",
                  list_orbitals(determinant.occupation), found.source, determinant.is_hartree_fock() ? "" : "not ",
                  determinant.is_hartree_fock() ? "holds to" : "fails by", determinant.brillouin);
  header.source_hash = hash_of(hamiltonian);
  header.orbitals = hamiltonian.orbitals;
  header.auxiliary = hamiltonian.factors.count;
  const std::vector<int> irreps = xor_irreps(hamiltonian);
  for (int spin = 0; spin < (header.reference == Reference::rhf ? 1 : 2); ++spin) {
    header.spins.push_back({determinant.fock[spin], determinant.occupation[spin]});
    if (irreps.empty()) continue;
    header.spins.back().irreps.assign(irreps.begin() + hamiltonian.set_of(spin) * header.orbitals,
                                      irreps.begin() + (hamiltonian.set_of(spin) + 1) * header.orbitals);
  }
  return header;
}

std::unique_ptr<Integrals> import_on_root(const World& world, const std::optional<OrbitalLists>& occupied,
                                          const std::function<ForeignHamiltonian()>& read) {
  ForeignHamiltonian hamiltonian;
  IntegralsHeader header;
  world.agree([&] {
    if (!world.is_root()) return;
    hamiltonian = read();
    header = make_header(hamiltonian, occupied);
  });
  broadcast(world, header);
  Size length = hamiltonian.factors.length;
  world.broadcast_value(length);
  return std::make_unique<ImportedIntegrals>(world, std::move(header), length, hamiltonian.factors);
}

}  // namespace torcc
