#include "methods/convergence.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "methods/energy.hpp"

namespace torcc {
namespace {

std::vector<Iteration> steps(const std::vector<double>& norms, Precision precision) {
  std::vector<Iteration> history;
  history.reserve(norms.size());
  for (const double norm : norms) history.push_back({-1, norm / 1000, norm, precision});
  return history;
}

TEST(Convergence, NeedsBothTolerancesAndAnFp64Residual) {
  EXPECT_EQ(judge(steps({1e-5, 1e-7}, Precision::fp64), {}), Verdict::converged);
  EXPECT_EQ(judge(steps({1e-5, 1e-7}, Precision::fp32), {}), Verdict::iterating);
  EXPECT_EQ(judge(steps({1e-5, 2e-6}, Precision::fp64), {}), Verdict::iterating);
  EXPECT_EQ(judge(steps({1e-5, 1e-7}, Precision::fp64), {.energy_tolerance = 1e-11}), Verdict::iterating);
  EXPECT_EQ(judge(steps({1e-1, 1e-2}, Precision::fp64), {.max_iterations = 2}), Verdict::out_of_iterations);
}

TEST(Convergence, StopsEarlyOnDivergenceButNotOnABump) {
  EXPECT_EQ(judge(steps({0.1, NAN}, Precision::fp32), {}), Verdict::diverged);
  EXPECT_EQ(judge(steps({0.1, 2, 50}, Precision::fp32), {}), Verdict::diverged);
  EXPECT_EQ(judge(steps(std::vector(30, 0.3), Precision::fp32), {}), Verdict::diverged);
  EXPECT_EQ(judge(steps({0.1, 0.01, 2}, Precision::fp32), {}), Verdict::iterating);
}

TEST(Convergence, MixedGoesOverToFp64AtTheEndOrWhenItStalls) {
  const CcsdSettings tight{.amplitude_tolerance = 1e-10};
  EXPECT_EQ(iterations_left(steps({5e-2, 5e-3}, Precision::fp32), {}), 4);
  EXPECT_EQ(next_precision(steps({5e-4, 5e-5}, Precision::fp32), {}), Precision::fp32);
  EXPECT_EQ(next_precision(steps({5e-5, 5e-6}, Precision::fp32), {}), Precision::fp64);
  EXPECT_EQ(next_precision(steps({5e-5, 5e-6}, Precision::fp32), tight), Precision::fp32);
  EXPECT_EQ(next_precision(steps({5e-6, 5e-7}, Precision::fp32), tight), Precision::fp64);
  EXPECT_EQ(next_precision(steps({5e-6, 6e-6, 7e-6, 6e-6}, Precision::fp32), tight), Precision::fp64);
  EXPECT_EQ(next_precision({}, {.mixed = false}), Precision::fp64);
}

TEST(Convergence, MixedStaysInFp32WhileTheEnergyLagsBehindTheSteps) {
  std::vector<Iteration> history = steps({3.2e-5, 8e-6, 2e-6}, Precision::fp32);
  history[2].energy_change = 2e-8;
  history[0].energy_change = 32e-8;
  EXPECT_EQ(next_precision(history, {}), Precision::fp64);
  history[0].energy_change = 6e-8;
  EXPECT_EQ(next_precision(history, {}), Precision::fp32);
}

TEST(CorrelationEnergy, AdjustsOnlyThePartsThatItHas) {
  const CorrelationEnergy energy = CorrelationEnergy{-1, -3, 0}.adjusted_to(-5);
  EXPECT_THAT((std::vector{energy.same_spin, energy.opposite_spin, energy.singles}),
              testing::ElementsAre(-1.25, -3.75, 0));
  EXPECT_EQ(CorrelationEnergy{}.adjusted_to(0).total(), 0);
}

}  // namespace
}  // namespace torcc
