#include "methods/ccsd.hpp"

#include <gtest/gtest.h>

#include "engine/block_engine.hpp"
#include "methods/diagnostics.hpp"
#include "methods/residual.hpp"
#include "support/dense.hpp"
#include "support/random_spaces.hpp"
#include "support/world.hpp"

namespace torcc::test {
namespace {

/// A weakly correlated closed shell with random factors, and the same in spin orbitals: within the occupied and the
/// virtual space, all alpha and then all beta.
class BothTexts : public testing::TestWithParam<int> {
 protected:
  std::mt19937 random{static_cast<unsigned>(GetParam())};
  Hamiltonian closed{random_spaces(random, false)};
  Hamiltonian open{
      Spaces(with_spin(closed.spaces.occupied), with_spin(closed.spaces.virtuals), closed.spaces.auxiliary, true)};
  Amplitudes closed_amplitudes{closed.spaces, "t", "T"}, open_amplitudes{open.spaces, "t", "T"};
  Dense dense;
  BlockEngine engine{world(), {}};

  void SetUp() override {
    dense.randomize(closed.factors, random, 0.15);
    dense.randomize(closed.fock, random, 0.02);
    Dense raw = dense;
    dense.fill(closed.fock, [&](const Extents& x) {
      const double level = (x[0] < closed.spaces.occupied.size() ? -9.0 : -7.5) + 0.03 * static_cast<double>(x[0]);
      return x[0] == x[1] ? level : raw.at(closed.fock, {std::min(x[0], x[1]), std::max(x[0], x[1])});
    });
    dense.fill(open.factors, [&](const Extents& x) {
      return dense.at(closed.factors, {x[0], spatial(x[1]), spatial(x[2])});
    });
    add_spin(closed.fock, open.fock);
    for (const Hamiltonian* hamiltonian : {&closed, &open}) {
      for (Size n = 0; n < hamiltonian->spaces.all.size(); ++n) {
        hamiltonian->levels.values().push_back(dense.at(hamiltonian->fock, {n, n}));
      }
    }
  }

  static Space with_spin(const Space& space) {
    std::vector<Segment> segments;
    for (const int spin : {1, -1}) {
      for (const Segment& segment : space.segments()) segments.push_back({segment.size, spin, segment.irrep});
    }
    return {segments, 3};
  }

  [[nodiscard]] std::pair<Size, Size> spatial_and_spin(Size n) const {
    const Size o = closed.spaces.occupied.size();
    const Size v = closed.spaces.virtuals.size();
    return n < 2 * o ? std::pair(n % o, n / o) : std::pair(o + (n - 2 * o) % v, (n - 2 * o) / v);
  }
  [[nodiscard]] Size spatial(Size n) const { return spatial_and_spin(n).first; }

  void add_spin(const Tensor& from, const Tensor& to) {
    const auto paired = [&](Size i, Size a, Size j, Size b) {
      const bool allowed = spatial_and_spin(i).second == spatial_and_spin(a).second;
      return allowed ? dense.at(from, {spatial(i), spatial(a), spatial(j), spatial(b)}) : 0;
    };
    dense.fill(to, [&](const Extents& x) {
      if (to.shape().order() == 2) return dense.at(from, {spatial(x[0]), spatial(x[1])});
      return paired(x[0], x[1], x[2], x[3]) - paired(x[0], x[3], x[2], x[1]);
    });
  }

  void load(const Stage& stage, const Hamiltonian& hamiltonian) {
    engine.enter(stage);
    dense.copy_to(engine, hamiltonian.factors);
    dense.copy_to(engine, hamiltonian.fock);
  }

  Amplitudes residual_of(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes) {
    Amplitudes residual(hamiltonian.spaces, "R1", "R2");
    const Program eq("residual");
    record_residual(hamiltonian, exchange_integrals(hamiltonian, eq), amplitudes, residual, eq);
    load({"test",
          {hamiltonian.factors, hamiltonian.fock, amplitudes.singles, amplitudes.doubles, residual.singles,
           residual.doubles},
          {eq}},
         hamiltonian);
    dense.copy_to(engine, amplitudes.singles);
    dense.copy_to(engine, amplitudes.doubles);
    engine.run(eq, Precision::fp64);
    return residual;
  }

  struct Solution {
    CorrelationEnergy mp2, ccsd;
    Diagnostics diagnostics;
    std::vector<Iteration> history;
  };
  Solution solve(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, const CcsdSettings& settings,
                 Mp2::Singles start = Mp2::Singles::first_order) {
    const Mp2 mp2(hamiltonian, amplitudes, start);
    load(mp2.stage(), hamiltonian);
    const CorrelationEnergy second_order = mp2.solve(engine);
    Ccsd ccsd(hamiltonian, amplitudes, settings);
    engine.enter(ccsd.stage());
    while (judge(ccsd.history(), settings) == Verdict::iterating) ccsd.iterate(engine);
    EXPECT_EQ(judge(ccsd.history(), settings), Verdict::converged);
    return {second_order, ccsd.energy(engine), diagnose(engine, hamiltonian.spaces, amplitudes), ccsd.history()};
  }
};
INSTANTIATE_TEST_SUITE_P(Seeds, BothTexts, testing::Range(1, 5));

constexpr CcsdSettings tight{.energy_tolerance = 1e-12, .amplitude_tolerance = 1e-10, .mixed = false};

TEST_P(BothTexts, GiveTheSameResidualOnRandomAmplitudes) {
  dense.randomize(closed_amplitudes.singles, random);
  dense.randomize(closed_amplitudes.doubles, random);
  add_spin(closed_amplitudes.singles, open_amplitudes.singles);
  add_spin(closed_amplitudes.doubles, open_amplitudes.doubles);
  const Amplitudes closed_residual = residual_of(closed, closed_amplitudes);
  for (const Tensor& tensor : {closed_residual.singles, closed_residual.doubles}) {
    engine.read(tensor, whole(tensor), dense.values(tensor));
  }
  engine.synchronize();
  const Amplitudes open_residual = residual_of(open, open_amplitudes);
  ASSERT_GT(dense.difference_from(engine, open_residual.doubles), 1) << "the residual is not zero";
  add_spin(closed_residual.singles, open_residual.singles);
  add_spin(closed_residual.doubles, open_residual.doubles);
  EXPECT_LT(dense.difference_from(engine, open_residual.singles), 1e-13);
  EXPECT_LT(dense.difference_from(engine, open_residual.doubles), 1e-13);
}

TEST_P(BothTexts, GiveTheSameEnergiesAndDiagnostics) {
  const Solution one = solve(closed, closed_amplitudes, tight);
  const Solution other = solve(open, open_amplitudes, tight);
  ASSERT_LT(one.ccsd.total(), -1e-4);
  for (const auto part :
       {&CorrelationEnergy::same_spin, &CorrelationEnergy::opposite_spin, &CorrelationEnergy::singles}) {
    EXPECT_NEAR(one.mp2.*part, other.mp2.*part, 1e-14);
    EXPECT_NEAR(one.ccsd.*part, other.ccsd.*part, 1e-10);
  }
  EXPECT_NEAR(one.diagnostics.t1, other.diagnostics.t1, 1e-9);
  EXPECT_NEAR(one.diagnostics.d1, other.diagnostics.d1, 1e-7);
}

TEST_P(BothTexts, SettingsChangeThePathAndNotTheEnergy) {
  const Solution plain = solve(closed, closed_amplitudes, tight);
  CcsdSettings settings = tight;
  settings.mixed = true;
  const Solution mixed = solve(closed, closed_amplitudes, settings);
  EXPECT_EQ(mixed.history.front().precision, Precision::fp32);
  EXPECT_NEAR(mixed.ccsd.total(), plain.ccsd.total(), 1e-11);

  settings = tight;
  settings.diis_size = 0;
  settings.level_shift = 0.5;
  const Solution shifted = solve(closed, closed_amplitudes, settings);
  EXPECT_GT(shifted.history.size(), plain.history.size());
  EXPECT_NEAR(shifted.ccsd.total(), plain.ccsd.total(), 1e-11);
}

TEST_P(BothTexts, TakeTheSamePathFromSecondOrderSingles) {
  const auto history = [&](const Hamiltonian& hamiltonian, const Amplitudes& amplitudes) {
    return solve(hamiltonian, amplitudes, {.diis_size = 0, .mixed = false}, Mp2::Singles::second_order).history;
  };
  const std::vector<Iteration> one = history(closed, closed_amplitudes), other = history(open, open_amplitudes);
  for (std::size_t n = 0; n < std::min(one.size(), other.size()); ++n) {
    EXPECT_NEAR(one[n].energy, other[n].energy, 1e-13) << "iteration " << n;
  }
  const Solution from_first_order = solve(closed, closed_amplitudes, tight);
  EXPECT_LT(one.front().step_norm, from_first_order.history.front().step_norm);
}

TEST_P(BothTexts, TheLagrangianCancelsMostOfTheErrorOfTheEnergy) {
  const Solution solution = solve(closed, closed_amplitudes, tight);
  const Iteration& first = solution.history.front();
  const double error = first.energy - solution.ccsd.total(), uncorrected_error = error - first.energy_change;
  EXPECT_LT(std::abs(error), 0.3 * std::abs(uncorrected_error));
}

// A common shift of the levels changes nothing, but in fp32 this one would leave their gaps with five digits.
TEST_P(BothTexts, Fp32IterationsDoNotRoundTheOrbitalEnergies) {
  std::vector<double>& levels = closed.levels.values();
  for (double& level : levels) level -= 1000;
  dense.fill(closed.fock, [&](const Extents& x) { return x[0] == x[1] ? levels[x[0]] : 0; });
  const Iteration exact = solve(closed, closed_amplitudes, {.mixed = false}).history.front();
  const Iteration rounded = solve(closed, closed_amplitudes, {}).history.front();
  EXPECT_NEAR(rounded.energy / exact.energy, 1, 5e-7);
}

// Blocks on the diagonal have room for a part that is not antisymmetric. Where virtual levels are negative, as in
// cations and here, each step would multiply its rounding errors.
TEST_P(BothTexts, SpinOrbitalsConvergeWithoutDiis) {
  CcsdSettings settings = tight;
  settings.diis_size = 0;
  settings.amplitude_tolerance = 1e-14;
  EXPECT_NEAR(solve(open, open_amplitudes, settings).ccsd.total(),
              solve(closed, closed_amplitudes, settings).ccsd.total(), 1e-10);
}

TEST_P(BothTexts, Mp2RefusesAVanishingGap) {
  std::ranges::fill(closed.levels.values(), 0.5);
  EXPECT_THROW(solve(closed, closed_amplitudes, tight), Error);
}

}  // namespace
}  // namespace torcc::test
