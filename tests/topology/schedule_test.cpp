#include <gmock/gmock.h>

#include <cmath>
#include <functional>

#include "topology/checker.hpp"
#include "topology/team_plan.hpp"

namespace torcc::test {
namespace {

using enum Collective;

double checked_time(Collective collective, Algorithm algorithm, const Torus& torus) {
  const Schedule schedule = make_schedule(collective, algorithm, torus);
  EXPECT_EQ(fault_in(schedule).value_or(""), "") << name_of(collective) << " on " << torus.text();
  return static_cast<double>(schedule.steps.size()) / schedule.pieces;
}

/// Every shape whose sides, in ascending order, have a product of at most `nodes`.
void each_shape(int nodes, const std::function<void(const Torus&)>& visit, std::vector<int> sides = {}) {
  if (!sides.empty()) visit(Torus(sides));
  sides.push_back(sides.empty() ? 2 : sides.back());
  for (; sides.back() <= nodes; ++sides.back()) each_shape(nodes / sides.back(), visit, sides);
}

TEST(Bounds, AreThoseOfTheLiterature) {
  EXPECT_EQ(lower_bound(allgather, Torus({4, 4, 4})), 10.5);
  EXPECT_EQ(lower_bound(scatter, Torus({2, 4})), 7 / 3.0);
  EXPECT_EQ(lower_bound(all_to_all, Torus({8, 8, 8})), 8 * 8 * 8 * 8 / 8);
  EXPECT_EQ(lower_bound(all_to_all, Torus({5, 5})), 5 * (5 * 5 - 1) / 8);
  EXPECT_EQ(lower_bound(all_to_all, Torus({2, 3})), 3);
  EXPECT_EQ(lower_bound(broadcast, Torus({3, 4, 5})), 5);
}

TEST(Schedules, MeetTheBoundOnEqualSides) {
  for (const int dimensions : {1, 2, 3}) {
    for (int side = 2; side <= 8; ++side) {
      const Torus torus(std::vector(dimensions, side));
      EXPECT_EQ(checked_time(broadcast, Algorithm::tree, torus), lower_bound(broadcast, torus));
      for (const Collective collective : {scatter, allgather, reduce_scatter, all_to_all}) {
        EXPECT_DOUBLE_EQ(checked_time(collective, Algorithm::necklaces, torus), lower_bound(collective, torus))
            << name_of(collective) << " on " << torus.text();
      }
    }
  }
}

TEST(Schedules, TakeAtMostTwoStepsMoreOnAnyShapeOfUpTo64Nodes) {
  int shapes = 0;
  each_shape(64, [&](const Torus& ascending) {
    ++shapes;
    for (const Torus& torus : {ascending, Torus({ascending.sides().rbegin(), ascending.sides().rend()})}) {
      for (const Collective collective : {broadcast, scatter, allgather, reduce_scatter, all_to_all}) {
        const double time = checked_time(collective, algorithms_for(collective, torus).front(), torus);
        const double bound = lower_bound(collective, torus);
        EXPECT_GE(time, bound - 1e-9);
        EXPECT_LE(time, bound + 2) << name_of(collective) << " on " << torus.text();
      }
    }
  });
  EXPECT_EQ(shapes, 197);
}

TEST(Schedules, TransposeACubeWithEveryLinkBusy) {
  for (int d = 1; d <= 10; ++d) {
    EXPECT_EQ(checked_time(all_to_all, Algorithm::edelman, Torus(std::vector(d, 2))), 1 << (d - 1));
  }
  EXPECT_EQ(checked_time(bit_reversal, Algorithm::edelman, Torus({4, 4, 4})), 32);
  EXPECT_EQ(checked_time(bit_reversal, Algorithm::edelman, Torus({4, 2, 4})), 16);
}

TEST(Schedules, ExchangeIndirectlyInFewStartUps) {
  EXPECT_EQ(checked_time(all_to_all, Algorithm::indirect, Torus({4, 4})), 4);
  EXPECT_EQ(checked_time(all_to_all, Algorithm::indirect, Torus({4, 8})), 6);
  EXPECT_EQ(checked_time(all_to_all, Algorithm::indirect, Torus({8, 8})), 6);
  EXPECT_EQ(checked_time(all_to_all, Algorithm::indirect, Torus({12, 12})), 8);
}

TEST(Schedules, CrossLinksBeforeSpreadingWithinANode) {
  for (const Torus& torus : {Torus({3, 2}), Torus({4, 4, 4}), Torus({2, 5, 3})}) {
    checked_time(allgather, Algorithm::links_then_node, torus);
    checked_time(reduce_scatter, Algorithm::links_then_node, torus);
  }
}

TEST(Checker, FindsEveryKindOfFault) {
  const auto fault_after = [](Collective collective, Algorithm algorithm, const std::function<void(Schedule&)>& spoil) {
    Schedule schedule = make_schedule(collective, algorithm, Torus({4, 4}));
    spoil(schedule);
    return fault_in(schedule).value_or("none");
  };
  using testing::HasSubstr;
  for (const Collective collective : {scatter, allgather, reduce_scatter, all_to_all}) {
    const auto fault = [&](const auto& spoil) { return fault_after(collective, Algorithm::necklaces, spoil); };
    EXPECT_THAT(fault([](Schedule& s) { s.steps.back().pop_back(); }), HasSubstr("incomplete"));
    EXPECT_THAT(fault([](Schedule& s) { s.steps[0].push_back(s.steps[0][0]); }), HasSubstr("link is used twice"));
    EXPECT_THAT(fault([](Schedule& s) { s.steps[0] = {{0, 5}}; }), HasSubstr("not neighbours"));
    EXPECT_NE(fault([](Schedule& s) { std::ranges::reverse(s.steps); }), "none");
    EXPECT_NE(fault([](Schedule& s) { s.steps.push_back(s.steps.back()); }), "none");
  }
  const auto indirect = [&](const auto& spoil) { return fault_after(all_to_all, Algorithm::indirect, spoil); };
  EXPECT_THAT(indirect([](Schedule& s) { s.steps[0].push_back({0, 5}); }), HasSubstr("port is used twice"));
  EXPECT_THAT(indirect([](Schedule& s) {
                s.steps[0] = {{0, 2, 0, 2}, {1, 3, 1, 3}};
              }),
              HasSubstr("link is used twice"));
}

TEST(Rounds, AreAsManyAsTheDiameterWithOneMessageALink) {
  for (const Torus& torus : {Torus({8, 8}), Torus({8, 4}), Torus({3, 4, 5}), Torus({2, 6}), Torus({8, 8, 4})}) {
    const Placement placement = Placement::filled(torus, torus.size(), 1);
    const TeamPlan& team = placement.team(torus.all_dimensions());
    constexpr Size block = 960;
    for (const Collective collective : {allgather, reduce_scatter, all_to_all}) {
      const CollectiveCost choice = team.options(collective, block)[1];
      const std::vector<Round> rounds = team.rounds(collective, choice.algorithm, block);
      EXPECT_EQ(std::ssize(rounds), torus.diameter());
      Size bytes = 0, longest = 0;
      for (const Round& round : rounds) {
        std::vector<bool> used(torus.links());
        for (const Message& message : round) {
          ASSERT_EQ(torus.distance(message.from, message.to), 1);
          const int link = torus.link(message.from, torus.route(message.from, message.to)[0]);
          EXPECT_FALSE(used[link]);
          used[link] = true;
          bytes += message.bytes;
        }
        longest += std::ranges::max(round, {}, &Message::bytes).bytes;
      }
      EXPECT_NEAR(bytes, choice.bytes * torus.size(), 1e-6 * bytes);
      if (collective != all_to_all) {
        EXPECT_EQ(bytes, block * torus.size() * (torus.size() - 1));
      }
      EXPECT_LE(longest, (collective == all_to_all ? 1.15 : 1 + 1e-9) * block * lower_bound(collective, torus))
          << name_of(collective) << " " << torus.text();
    }
  }
}

TEST(CostModel, TakesSchedulesForLongMessagesAndTheLibraryForShortOnes) {
  const Placement placement = Placement::filled(Torus({8, 8, 8}), 512, 1);
  const TeamPlan& plane = placement.team(0b011);
  const Network network = placement.network();
  constexpr Size block = 1 << 24;
  const CollectiveCost chosen = plane.choose(allgather, block);
  EXPECT_EQ(chosen.algorithm, Algorithm::necklaces);
  EXPECT_NEAR(chosen.seconds, 63.0 / 4 * block / network.bandwidth, 1e-4);
  EXPECT_DOUBLE_EQ(chosen.hop_bytes, chosen.bytes);
  EXPECT_GT(placement.shuffled(1).team(0b011).options(allgather, block)[1].seconds, 4 * chosen.seconds);

  // The library's sum also has to be packed.
  EXPECT_EQ(Placement::filled(Torus({2}), 2, 1).team(1).choose(reduce_scatter, block).algorithm, Algorithm::necklaces);

  const Placement slow_to_start = Placement::filled(Torus({8, 8}), 64, 1, {.latency = 1e-7, .start_up = 1e-5});
  EXPECT_EQ(slow_to_start.team(0b11).choose(allgather, 8).algorithm, Algorithm::library);
  EXPECT_EQ(slow_to_start.team(0b11).choose(all_to_all, 256).algorithm, Algorithm::indirect);
}

TEST(CostModel, KnowsThatTheRanksOfANodeShareItsLinks) {
  const Placement placement = Placement::filled(Torus({4, 4}), 64, 4);
  const Placement alone = Placement::filled(Torus({4, 4}), 16, 1);
  constexpr Size block = 1 << 24;
  EXPECT_NEAR(
      placement.team(0b011).choose(allgather, block).seconds / alone.team(0b11).choose(allgather, block).seconds, 4,
      0.01);
  EXPECT_EQ(placement.team(0b111).choose(allgather, block).algorithm, Algorithm::links_then_node);
  EXPECT_EQ(placement.team(0b100).choose(allgather, block).hop_bytes, 0);
  EXPECT_EQ(placement.team(0).choose(reduce_scatter, block).seconds, 0);
}

}  // namespace
}  // namespace torcc::test
