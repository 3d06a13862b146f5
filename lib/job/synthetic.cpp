#include "job/synthetic.hpp"

#include <cmath>

#include "device/open.hpp"

namespace torcc {
namespace {

/// In Eh: half the gap, the widths of the two bands, and roughly the norm of the integrals as an operator on doubles.
constexpr double half_gap = 0.5, occupied_band = 1, virtual_band = 3, coupling = 0.5;

SpinOrbitals evenly_spaced(Size occupied, Size virtuals) {
  SpinOrbitals orbitals{Matrix(occupied + virtuals, occupied + virtuals), std::vector<int>(occupied, 1), {}};
  orbitals.occupation.resize(occupied + virtuals);
  for (Size i = 0; i < occupied; ++i) orbitals.fock(i, i) = -half_gap - occupied_band * (occupied - 1 - i) / occupied;
  for (Size a = 0; a < virtuals; ++a)
    orbitals.fock(occupied + a, occupied + a) = half_gap + virtual_band * a / virtuals;
  return orbitals;
}

class SyntheticIntegrals : public Integrals {
 public:
  SyntheticIntegrals(Size occupied, Size virtuals, Size auxiliary, std::uint64_t seed, std::shared_ptr<Device> device)
      : header_{.approximation = "synthetic",
                .origin = fmt::format("A synthetic Hamiltonian from seed {}", seed),
                .orbitals = occupied + virtuals,
                .auxiliary = auxiliary,
                .spins = {evenly_spaced(occupied, virtuals)}},
        seed_(seed),
        device_(std::move(device)),
        // The ladder's norm is about the factors' variance times n N, and the rings' that times n o.
        largest_(std::sqrt(3 * coupling / (header_.orbitals * (auxiliary + occupied)))) {}

  [[nodiscard]] const IntegralsHeader& header() const override { return header_; }
  [[nodiscard]] Size resident_bytes() const override { return 0; }

  void read_factors(int /*spin*/, Range rows, std::span<double> values) const override {
    const Size pairs = triangle(header_.orbitals);
    values = values.first(rows.size() * pairs);
    draw_uniform(device_.get(), seed_, rows.begin * pairs, values);
    for (double& value : values) value = (2 * value - 1) * largest_;
  }

 private:
  IntegralsHeader header_;
  std::uint64_t seed_;
  std::shared_ptr<Device> device_;
  double largest_;
};

}  // namespace

std::unique_ptr<Integrals> synthetic_integrals(Size occupied, Size virtuals, Size auxiliary, std::uint64_t seed,
                                               std::shared_ptr<Device> device) {
  return std::make_unique<SyntheticIntegrals>(occupied, virtuals, auxiliary, seed, std::move(device));
}

}  // namespace torcc
