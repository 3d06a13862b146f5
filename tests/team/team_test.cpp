#include "comm/team.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cstring>
#include <map>
#include <random>
#include <thread>

#include "comm/requests.hpp"
#include "support/world.hpp"

namespace torcc::test {
namespace {

using Bytes = std::vector<std::byte>;

/// The shapes are imagined, so any ranks will do.
std::vector<Placement> placements() {
  const std::map<int, std::vector<std::pair<Torus, int>>> with_ranks_per_node{
      {1, {{Torus({1}), 1}}},
      {4, {{Torus({4}), 1}, {Torus({2, 2}), 1}}},
      {6, {{Torus({3, 2}), 1}, {Torus({2, 4}), 2}}},
      {8, {{Torus({2, 2, 2}), 1}, {Torus({2}), 4}}},
      {9, {{Torus({3, 3}), 1}}},
      {16, {{Torus({4, 4}), 1}}}};
  std::vector<Placement> all;
  for (const auto& [torus, ranks_per_node] : with_ranks_per_node.at(world().size())) {
    all.push_back(Placement::filled(torus, world().size(), ranks_per_node));
  }
  return all;
}

/// Reals of this rank. Small whole ones have the same sum in any order.
template <class Real>
Bytes numbers(Size count, bool whole = true) {
  std::mt19937 random(world().rank());
  std::vector<Real> values(count);
  for (Real& value : values) value = static_cast<Real>(random() % 100000) / (whole ? 1 : 7);
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

Bytes noise(Size count) {
  std::mt19937 random(world().rank());
  Bytes bytes(count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

Bytes bits_reversed(const Bytes& blocks, int members) {
  const Size block = std::ssize(blocks) / members;
  Bytes result(blocks.size());
  for (int from = 0, to = 0; from < members; ++from) {
    std::memcpy(&result[to * block], &blocks[from * block], block);
    for (int bit = members / 2; bit > 0 && ((to ^= bit) & bit) == 0;) bit /= 2;  // Counts with the carry going down.
  }
  return result;
}

/// A team beside a plain communicator of the same ranks, whose collectives are the oracle.
class Twins {
 public:
  Twins(const Placement& placement, Dimensions dimensions) : team_(world(), placement, dimensions) {
    const int index = placement.index_of(world().rank());
    MPI_Comm_split(world().communicator(), placement.grid().index_along(~dimensions, index), index, &plain_);
  }
  Twins(const Twins&) = delete;
  ~Twins() { MPI_Comm_free(&plain_); }

  void compare_all(int count) {
    for (const Collective collective : all_collectives) {
      if (collective == Collective::bit_reversal && !std::has_single_bit<unsigned>(team_.size())) continue;
      for (const CollectiveCost& choice : team_.plan().options(collective, count)) {
        SCOPED_TRACE(fmt::format("{} by {} on {}, {}", name_of(collective), name_of(choice.algorithm),
                                 team_.plan().shape().text(), count));
        team_.insist_on(algorithm_ = choice.algorithm);
        if (collective != Collective::reduce_scatter) {
          compare(collective, count);
        } else {
          compare_sums<float>(count, MPI_FLOAT);
          compare_sums<double>(count, MPI_DOUBLE);
        }
      }
    }
  }

 private:
  void compare(Collective collective, int block) {
    const Bytes out = noise(block * team_.size());
    const Bytes reordered = collective == Collective::bit_reversal ? bits_reversed(out, team_.size()) : out;
    Bytes got = out, expected = out, scratch(team_.plan().scratch_bytes(collective, algorithm_, block));
    Requests oracle;
    if (collective == Collective::broadcast) {
      team_.start_broadcast(got.data(), block);
      MPI_Ibcast(expected.data(), block, MPI_BYTE, 0, plain_, oracle.add());
    } else if (collective == Collective::scatter) {
      team_.start_scatter(out.data(), got.data(), block, scratch);
      MPI_Iscatter(out.data(), block, MPI_BYTE, expected.data(), block, MPI_BYTE, 0, plain_, oracle.add());
    } else if (collective == Collective::allgather) {
      team_.start_allgather(got.data(), block);
      MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, expected.data(), block, MPI_BYTE, plain_, oracle.add());
    } else {
      if (collective == Collective::all_to_all) team_.start_all_to_all(out.data(), got.data(), block, scratch);
      if (collective == Collective::bit_reversal) team_.start_bit_reversal(out.data(), got.data(), block, scratch);
      MPI_Ialltoall(reordered.data(), block, MPI_BYTE, expected.data(), block, MPI_BYTE, plain_, oracle.add());
    }
    Team::finish({&team_});
    oracle.wait();
    EXPECT_EQ(got, collective == Collective::bit_reversal ? bits_reversed(expected, team_.size()) : expected);
  }

  template <class Real>
  void compare_sums(int count, MPI_Datatype type) {
    const Size block = count * sizeof(Real);
    Bytes terms = numbers<Real>(count * team_.size()), expected(block);
    Bytes scratch(team_.plan().scratch_bytes(Collective::reduce_scatter, algorithm_, block));
    Requests oracle;
    MPI_Ireduce_scatter_block(terms.data(), expected.data(), count, type, MPI_SUM, plain_, oracle.add());
    oracle.wait();
    team_.reduce_scatter(reinterpret_cast<Real*>(terms.data()), count, scratch);
    EXPECT_EQ(Bytes(terms.begin() + team_.index() * block, terms.begin() + (team_.index() + 1) * block), expected);
  }

  Team team_;
  MPI_Comm plain_ = MPI_COMM_NULL;
  Algorithm algorithm_ = Algorithm::library;
};

TEST(Team, EveryScheduleMatchesTheLibraryByteForByte) {
  for (const Placement& placement : placements()) {
    Twins whole(placement, placement.grid().all_dimensions());
    for (const int count : {1, 101}) whole.compare_all(count);
    if (world().size() > 8) continue;
    whole.compare_all(50021);  // Long enough for the pieces of a sum to travel singly.
    if (placement.grid().dimensions() > 1) Twins(placement, placement.grid().all_dimensions() & ~2U).compare_all(101);
  }
}

TEST(Team, SplitsWhatIsBeyondTheLimitOfOneCall) {
  if (world().size() > 6) GTEST_SKIP();
  const Placement placement = placements().front();
  const Size usual = std::exchange(call_limit(), 100);
  Twins(placement, placement.grid().all_dimensions()).compare_all(53);
  call_limit() = usual;
}

TEST(Team, SendsWhatThePlanListsAndSumsToTheSameBits) {
  if (world().size() == 1 || world().size() > 9) GTEST_SKIP();
  const Placement placement = placements().back().shuffled(3);
  Team team(world(), placement, placement.grid().all_dimensions());
  constexpr Size count = 1001, block = 8 * count;
  const Algorithm algorithm = team.plan().options(Collective::reduce_scatter, block).back().algorithm;
  team.insist_on(algorithm);
  Bytes first = numbers<double>(count * team.size(), false), second = first;
  Bytes scratch(team.plan().scratch_bytes(Collective::reduce_scatter, block));
  team.reduce_scatter(reinterpret_cast<double*>(first.data()), count, scratch);

  Team::Sent listed;
  for (const Round& round : team.plan().rounds(Collective::reduce_scatter, algorithm, block)) {
    for (const Message& message : round) {
      if (message.from != team.index()) continue;
      ++listed.messages;
      listed.bytes += message.bytes;
      listed.hop_bytes += message.bytes * placement.hops(world().rank(), placement.rank_at(message.to));
    }
  }
  EXPECT_EQ(team.sent().bytes, block * (team.size() - 1));
  EXPECT_EQ(team.sent().bytes, listed.bytes);
  EXPECT_EQ(team.sent().messages, listed.messages);
  EXPECT_EQ(team.sent().hop_bytes, listed.hop_bytes);

  std::this_thread::sleep_for(std::chrono::milliseconds(world().rank() * 7 % 5));  // Messages come in another order.
  team.reduce_scatter(reinterpret_cast<double*>(second.data()), count, scratch);
  EXPECT_EQ(first, second);
}

TEST(Team, TwoAreBusyAtOnceInASecondThread) {
  const Placement placement = placements().back();
  if (placement.grid().dimensions() != 2 || world().size() > 9) GTEST_SKIP();
  Team column(world(), placement, 0b01), row(world(), placement, 0b10);
  constexpr Size count = 30000;
  std::vector<int> down(count * column.size(), world().rank()), across(count * row.size(), world().rank());
  std::thread second([&] {
    column.start_allgather(reinterpret_cast<std::byte*>(down.data()), count * sizeof(int));
    row.start_allgather(reinterpret_cast<std::byte*>(across.data()), count * sizeof(int));
    Team::finish({&row, &column});
  });
  world().barrier();
  second.join();
  for (const auto& [team, gathered] : {std::pair(&column, &down), std::pair(&row, &across)}) {
    std::vector<int> expected;
    for (int member = 0; member < team->size(); ++member) {
      expected.insert(expected.end(), count, team->plan().rank_of(member, world().rank()));
    }
    EXPECT_EQ(*gathered, expected);
  }
}

}  // namespace
}  // namespace torcc::test
