#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <numeric>

#include "comm/window.hpp"
#include "support/world.hpp"

namespace torcc::test {
namespace {

/// Every transfer has to be split.
class UnderALowCallLimit : public testing::Test {
  void TearDown() override { call_limit() = usual_; }
  Size usual_ = std::exchange(call_limit(), 24);
};

std::vector<double> numbers_of(int rank) {
  std::vector<double> values(51);  // An odd count once left MPICH's windows misaligned.
  std::iota(values.begin(), values.end(), 100 * rank);
  return values;
}

TEST_F(UnderALowCallLimit, CollectivesReachEveryElement) {
  const int last = world().size() - 1;
  std::vector<double> values = numbers_of(world().rank());
  world().sum(values);
  EXPECT_EQ(values[50], 50 * world().size() + 100 * triangle(last));
  values = numbers_of(world().rank());
  world().max(values);
  EXPECT_EQ(values, numbers_of(last));
  values = world().rank() == last ? numbers_of(7) : std::vector<double>{};
  world().broadcast(values, last);
  EXPECT_EQ(values, numbers_of(7));
}

TEST_F(UnderALowCallLimit, WhatIsPutCanBeGot) {
  const std::vector<double> mine = numbers_of(world().rank());
  const Window window(world(), std::ssize(mine) * 8);
  const int next = (world().rank() + 1) % world().size();
  window.put(next, 0, std::as_bytes(std::span(mine)));
  Window::synchronize(world());
  for (int rank = 0; rank < world().size(); ++rank) {
    std::vector<double> got(mine.size());
    if (const std::byte* memory = window.address(rank)) {
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory) % 64, 0);
      std::copy_n(reinterpret_cast<const double*>(memory), got.size(), got.begin());
    } else {
      Requests requests;
      window.get(rank, 0, std::as_writable_bytes(std::span(got)), requests);
      requests.wait();
    }
    EXPECT_EQ(got, numbers_of((rank + world().size() - 1) % world().size()));
  }
}

TEST(Window, StartsAsZerosAndKeepsUnequalPartsApart) {
  const auto bytes_of = [](int rank) { return Size{rank % 3} * 2'500'001; };
  const auto holds = [&](const Window& window, int rank, int value) {
    const std::byte* memory = window.address(rank);
    return memory == nullptr || std::count(memory, memory + bytes_of(rank), std::byte(value)) == bytes_of(rank);
  };
  const int me = world().rank();
  const Window window(world(), bytes_of(me));
  EXPECT_TRUE(holds(window, me, 0));
  std::fill_n(window.address(me), bytes_of(me), std::byte(me + 1));
  Window::synchronize(world());
  for (int rank = 0; rank < world().size(); ++rank) EXPECT_TRUE(holds(window, rank, rank + 1)) << rank;
}

TEST(Window, LeavesNoFileForAKilledJobToStrand) {
  const Window window(world(), 1);
  std::ifstream maps("/proc/self/maps");
  int shared = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.find("/dev/shm/torcc-") == std::string::npos) continue;
    EXPECT_TRUE(line.ends_with("(deleted)")) << line;
    ++shared;
  }
  EXPECT_EQ(shared, world().ranks_on_node() > 1 ? 1 : 0);
}

TEST(Window, HandsOutEachTicketOnce) {
  const Window window(world(), sizeof(Size));
  const std::vector<Size> tickets =
      world().gather(std::vector{window.fetch_and_add(0, 0, 1), window.fetch_and_add(0, 0, 1)});
  std::vector<Size> expected(tickets.size());
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_TRUE(std::is_permutation(tickets.begin(), tickets.end(), expected.begin()));
}

TEST(World, AgreesOnOneRanksFailure) {
  try {
    world().agree([] {
      if (world().rank() >= world().size() / 2) fail(Status::bad_input, "rank {}", world().rank());
    });
    ADD_FAILURE() << "no error arrived";
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), Status::bad_input);
    EXPECT_EQ(error.what(), "rank " + std::to_string(world().size() / 2));
  }
}

// As in ScaLAPACK's sums. Left to itself, recent MPICH hangs here on three nodes.
TEST(Receive, FromAnySourceGetsEverySendersMessage) {
  MPI_Comm ranks = world().communicator();
  for (int round = 0; round < 30; ++round) {
    int number = world().rank(), sum = 0;
    if (!world().is_root()) MPI_Send(&number, 1, MPI_INT, 0, round, ranks);
    for (int sender = 1; world().is_root() && sender < world().size(); ++sender) {
      MPI_Recv(&number, 1, MPI_INT, MPI_ANY_SOURCE, round, ranks, MPI_STATUS_IGNORE);
      sum += number;
    }
    EXPECT_EQ(world().sum(sum), triangle(world().size() - 1));
  }
}

}  // namespace
}  // namespace torcc::test
