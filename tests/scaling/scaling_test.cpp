#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "scaling/replay.hpp"
#include "scaling/sampling.hpp"

namespace torcc::scaling {
namespace {

constexpr Size gigabyte = 1'000'000'000;
constexpr Fidelity exact{1000, 0};

Cost total(const Outcome& outcome) {
  Cost sum;
  for (const LineCost& line : outcome.lines) sum += line.cost;
  return sum;
}

TEST(Sampling, KeepsTheSumWithFewDraws) {
  std::mt19937 random(1);
  for (int count = 1; count < 40; ++count) {
    std::vector<double> costs(30);
    for (double& cost : costs) cost = random() % 4 == 0 ? 0 : std::exp(std::normal_distribution(0.0, 2.0)(random));
    const std::vector<double> weights = sample_weights(costs, count);
    const double sum = std::reduce(costs.begin(), costs.end());
    EXPECT_NEAR(std::inner_product(costs.begin(), costs.end(), weights.begin(), 0.0), sum, 1e-12 * sum);
    EXPECT_LE(std::ranges::count_if(weights, [](double weight) { return weight > 0; }), count);
    for (std::size_t n = 0; count >= 30 && n < costs.size(); ++n) EXPECT_EQ(weights[n], costs[n] > 0 ? 1 : 0);
  }
}

TEST(SimulatedTorus, TakesTheTimesThatCanBeWorkedOutByHand) {
  const Placement placement = Placement::filled(Torus({3, 5}), 15, 1, {.latency = 1e-9, .bandwidth = 1e9});
  SimulatedTorus torus(placement, 1e9);
  const auto rank = [&](int x, int y) { return placement.rank_at(placement.grid().node_at(std::vector{x, y})); };
  const auto seconds = [&](const Transfers& transfers) { return torus.replay(transfers, exact).seconds; };
  const auto one = [](int from, int to, bool one_sided) { return Burst{one_sided, {{from, to, gigabyte}}}; };
  const auto busy = [](int who, double flops) {
    LinePhase phase{.flops = std::vector<double>(15)};
    phase.flops[who] = flops;
    return phase;
  };
  const int home = rank(0, 0), next = rank(0, 1);

  Burst to_neighbours;
  for (const int to : {next, rank(0, 4), rank(1, 0), rank(2, 0)})
    to_neighbours.messages.push_back({home, to, gigabyte});
  to_neighbours.messages.push_back({next, home, gigabyte});
  EXPECT_NEAR(seconds({{{{to_neighbours}}}}), 1, 1e-6) << "All links work at once, in both directions.";

  const Cost shared = torus.replay({{{{one(home, next, true)}, {one(home, rank(0, 2), false)}}}}, exact);
  EXPECT_NEAR(shared.seconds, 2, 1e-6);
  EXPECT_EQ(shared.busiest_link_bytes(), 2 * gigabyte);
  EXPECT_EQ(shared.hop_bytes, 3 * gigabyte);

  LinePhase overlapped = busy(next, 3e9);
  overlapped.chains = {{one(home, next, true), one(home, next, true)}};
  EXPECT_NEAR(seconds({overlapped}), 3, 1e-6);
  EXPECT_NEAR(seconds({busy(home, 2e9), {{{one(home, next, true)}}}}), 2, 1e-6) << "A get waits for nobody.";
  EXPECT_NEAR(seconds({busy(home, 2e9), {{{one(home, next, false)}}}}), 3, 1e-6) << "A receive waits for its send.";
  Transfers in_turn{busy(home, 2e9), busy(next, 2e9)};
  EXPECT_NEAR(seconds(in_turn), 2, 1e-6);
  in_turn[0].ends_in_barrier = true;
  EXPECT_NEAR(seconds(in_turn), 4, 1e-6);
  EXPECT_NEAR(torus.replay(Transfers(100, overlapped), {4, 0}).seconds, 300, 1e-4) << "Samples stand for the rest.";
}

TEST(Replay, DoesThePlannedWorkOnATinyTorus) {
  const Scenario scenario{12, 64, 150, Torus({2, 2, 2}), {}, 1e11, gigabyte, std::nullopt, exact};
  const auto [ccsd, triples] = replay(scenario);
  const Cost iteration = total(ccsd);
  EXPECT_EQ(iteration.flops, ccsd.flops);
  EXPECT_GT(iteration.seconds, iteration.flops / 8 / scenario.node_flops);
  EXPECT_GT(iteration.seconds, iteration.busiest_link_bytes() / scenario.network.bandwidth);
  EXPECT_GT(iteration.hop_bytes, iteration.bytes);
  const Cost correction = total(*triples);
  EXPECT_GT(correction.flops, triples->flops);
  EXPECT_GT(correction.seconds, correction.flops / 8 / scenario.node_flops);
  EXPECT_NEAR(correction.bytes / triples->remote_bytes, 1, 1e-12);
}

}  // namespace
}  // namespace torcc::scaling
