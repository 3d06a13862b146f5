#include "topology/placement.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <numeric>
#include <random>

#include "core/error.hpp"
#include "io/torus_map.hpp"

namespace torcc::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<int> up_to(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Placement at_positions(const Torus& torus, const std::vector<int>& positions) {
  return {torus, up_to(static_cast<int>(positions.size())), positions};
}

int longest_edge(const Placement& placement) {
  int longest = 0;
  for (int rank = 0; rank < placement.ranks(); ++rank) {
    EXPECT_EQ(placement.rank_at(placement.index_of(rank)), rank);
    for (const Direction way : placement.grid().directions()) {
      const int other = placement.rank_at(placement.grid().neighbour(placement.index_of(rank), way));
      longest = std::max(longest, placement.hops(rank, other));
      if (placement.within_node(way.dimension)) {
        EXPECT_EQ(placement.node_of(rank), placement.node_of(other));
      }
    }
  }
  return longest;
}

TEST(Torus, IsReadAsPeopleWriteIt) {
  for (const char* text : {"8x8x4", "8X8X4", " 8 x 8 x 4 ", "8×8×4", "8*8*4"}) {
    EXPECT_EQ(Torus::parse(text).text(), "8x8x4");
  }
  for (const char* text : {"", "8x", "x8", "8x0", "-2x2", "8,8", "2.5x2", "torus"}) {
    EXPECT_THAT([&] { Torus::parse(text); }, ThrowsMessage<Error>(HasSubstr("as 8x8x4")));
  }
  for (const char* text : {"1024x1025", "4000000000x4000000000", "2x2x2x2x2x2x2x2x2x2x2x2x2"}) {
    EXPECT_THAT([&] { Torus::parse(text); }, ThrowsMessage<Error>(HasSubstr("limits")));
  }
}

TEST(Torus, RoutesAreShortestAndInTheOrderOfTheDimensions) {
  const Torus torus({2, 5, 4});
  EXPECT_EQ(torus.distance(torus.node_at({{0, 0, 0}}), torus.node_at({{1, 4, 2}})), 4);
  for (int from = 0; from < torus.size(); ++from) {
    for (int to = 0; to < torus.size(); ++to) {
      const std::vector<Direction> route = torus.route(from, to);
      EXPECT_EQ(std::ssize(route), torus.distance(from, to));
      EXPECT_TRUE(std::ranges::is_sorted(route, {}, &Direction::dimension));
      int at = from;
      for (const Direction way : route) at = torus.neighbour(at, way);
      EXPECT_EQ(at, to);
    }
    EXPECT_EQ(torus.node_along(0b101, from, torus.index_along(0b101, from)), from);
  }
}

TEST(Placement, OnAFullTorusTheGridIsTheTorusInWhateverOrderTheNodesCome) {
  const Torus torus({4, 1, 6, 3});
  std::vector<int> positions = up_to(torus.size());
  std::ranges::shuffle(positions, std::mt19937(1));
  const Placement placement = at_positions(torus, positions);
  EXPECT_EQ(placement.grid().text(), "4x6x3");
  EXPECT_EQ(longest_edge(placement), 1);
  EXPECT_EQ(placement.dilation(), 1);
  EXPECT_GT(placement.shuffled(7).dilation(), 2.5);
  EXPECT_EQ(placement.shuffled(7).dilation(), placement.shuffled(7).dilation());
}

TEST(Placement, TheRanksOfANodeAreTheLastDimension) {
  std::vector<int> node_of_rank(24);
  for (int rank = 0; rank < 24; ++rank) node_of_rank[rank] = rank % 6;
  const Placement placement = Placement::in_order(Torus({3, 2}), node_of_rank);
  EXPECT_EQ(placement.grid().text(), "3x2x4");
  EXPECT_TRUE(placement.within_node(2) && !placement.within_node(1));
  EXPECT_EQ(longest_edge(placement), 1);
  EXPECT_EQ(Placement::filled(Torus({2, 2}), 4, 4).grid().text(), "4");
  EXPECT_EQ(Placement::filled(Torus({1}), 1, 1).grid().dimensions(), 0);
}

TEST(Placement, FoldsTheRingsOfABoxAcrossTheSeam) {
  const Torus machine({16, 16, 8});
  const Torus box({6, 5, 8});
  std::vector<int> positions;
  positions.reserve(box.size());
  for (int node = 0; node < box.size(); ++node) {
    positions.push_back(machine.plus(machine.node_at(box.coordinates(node)), machine.node_at({{13, 3, 0}})));
  }
  const Placement placement = at_positions(machine, positions);
  EXPECT_EQ(placement.grid(), box);
  EXPECT_EQ(longest_edge(placement), 2);
}

TEST(Placement, KeepsNeighboursNearAmongHoles) {
  const Torus machine({8, 8, 8});
  for (const int nodes : {500, 480, 384, 256, 509}) {
    std::vector<int> positions = up_to(machine.size());
    std::ranges::shuffle(positions, std::mt19937(nodes));
    positions.resize(nodes);
    const Placement placement = at_positions(machine, positions);
    EXPECT_EQ(placement.grid().size(), nodes);
    EXPECT_EQ(placement.grid().dimensions(), nodes == 509 ? 1 : 3);
    EXPECT_LT(placement.dilation(), 0.5 * placement.shuffled(1).dilation()) << placement.description();
    EXPECT_LE(longest_edge(placement), 6);
  }
}

TEST(Placement, TakesAnyCountOfRanks) {
  for (int ranks = 1; ranks <= 100; ++ranks) {
    const Placement placement = Placement::filled(Torus({3, 4, 3}), ranks, 3);
    EXPECT_EQ(placement.ranks(), ranks);
    EXPECT_LE(longest_edge(placement), 4) << placement.description();
    EXPECT_LE(placement.dilation(), 1.7) << placement.description();
  }
  EXPECT_THAT([] { Placement::filled(Torus({2, 2}), 5, 1); }, ThrowsMessage<Error>(HasSubstr("room for 4 nodes")));
}

std::vector<int> read(const std::string& text, const std::vector<std::string>& hosts = {"b", "a"}) {
  const std::string path = testing::TempDir() + "torus-map-" + std::to_string(getpid());
  const std::shared_ptr<void> remover(nullptr, [&](void*) { std::filesystem::remove(path); });
  std::ofstream(path) << text;
  return read_torus_map(path, Torus({4, 3}), hosts);
}

TEST(TorusMap, IsReadAsPeopleSaveIt) {
  for (const char* text : {"a 0 1 new\nb 2 2\nother 3 0\n", "\xEF\xBB\xBFhost,x,y\r\n\"a\",0,1\r\n,,\r\nB,2.0,2.0",
                           "# racks\nOur machine\n\na.example.org: (0, 1)\nb\t2;2  # spare\nb 2 2\n"}) {
    EXPECT_THAT(read(text), ElementsAre(8, 1)) << text;
  }
  EXPECT_THAT(read("a 0 1\nb 2 2", {"a.example.org", "b"}), ElementsAre(1, 8));
  EXPECT_THAT(read("a 0 1\na 2 2\nb 1 0", {"a", "b", "a", "b"}), ElementsAre(1, 3, 8, 3));
}

TEST(TorusMap, NamesTheFault) {
  const auto refuses = [](const char* text, const char* line, const char* cause) {
    EXPECT_THAT([&] { read(text); }, ThrowsMessage<Error>(testing::AllOf(HasSubstr(line), HasSubstr(cause))));
  };
  refuses("a 0 1\nb 2\n", "line 2", "2 coordinates");
  refuses("a 0 1\n\nb 2 3\n", "line 3", "coordinate 2 must be a whole number from 0 to 2");
  refuses("host x y\na NA 1\n", "line 2", "coordinate 1");
  refuses("a 0 1 2\n", "line 1", "2 coordinates");
  refuses("a 0.5 1\n", "line 1", "coordinate 1");
  refuses("a 0 1\nb one 1\n", "line 2", "coordinate 1");
  refuses("a 0 1\nb 1 1\na 0 2\n", "line 3", "other coordinates on line 1");
  refuses("a 0 1\nb.one 1 1\nb.two 1 2\n", "torus-map", "does not list b");
}

}  // namespace
}  // namespace torcc::test
