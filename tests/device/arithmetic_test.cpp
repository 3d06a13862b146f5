#include "device/arithmetic.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "kernel/loops.hpp"
#include "on_device.hpp"

namespace torcc::test {
namespace {

TORCC_ON_EACH_DEVICE(Arithmetic);

constexpr Size block = 4096;

/// Blocks of small whole numbers, with which every operation is exact, and a twin that the host's kernels work on.
struct Blocks {
  DeviceCache cache;
  DeviceArithmetic arithmetic{cache};
  std::vector<double> values, twin;
  Size declared;

  Blocks(Device& device, Size count, Size declared) : cache(device), values(count * block), declared(declared) {
    std::mt19937 random(1);
    for (double& value : values) value = static_cast<double>(random() % 5) - 2;
    twin = values;
    for (Size n = 0; n < declared; ++n) arithmetic.declare(bytes(n));
  }
  std::span<std::byte> bytes(Size n) { return std::as_writable_bytes(std::span(values).subspan(n * block, block)); }
  Reals operator[](Size n) { return &values[n * block]; }
  Reals in_twin(Reals place) { return place.bytes == nullptr ? place : &twin[place.as<double>() - values.data()]; }

  void apply(const std::vector<MoveList>& lists) {
    arithmetic.apply(lists);
    for (const MoveList& list : lists) {
      for (Move move : list) {
        move.from = in_twin(move.from);
        move.to = in_twin(move.to);
        torcc::apply(move);
      }
    }
  }
  void copy(Size from, Size to) { apply({{Move::contiguous((*this)[from], (*this)[to], block)}}); }
  double copied_blocks() { return cache.channel().copied_bytes() / (block * real_bytes); }
  bool agree() {
    for (Size n = 0; n < declared; ++n) arithmetic.write_back(bytes(n));
    return values == twin;
  }
};

/// A box of a block of 8 x 8 x 8 x 8, or all of it, with its modes in any order.
Move random_move(std::mt19937& random, Reals from, Reals to) {
  std::array<Size, 4> strides{512, 64, 8, 1};
  std::ranges::shuffle(strides, random);
  Move move{random() % 8 == 0 ? Reals() : from, to, {}, random() % 2 == 0 ? 1.0 : -1.0};
  move.adds = move.from.bytes != nullptr && random() % 4 == 0;
  const bool is_whole = random() % 2 == 0;
  for (int n = 0; n < 4; ++n)
    move.dimensions[n] = {is_whole ? 8 : static_cast<Size>(random() % 9), strides[n], 512 >> 3 * n};
  return move;
}

TEST_P(Arithmetic, MovesMatchTheHostWhateverIsEvicted) {
  for (const Size bytes : {least_device_bytes, 2 * least_device_bytes, 16 * least_device_bytes}) {
    const auto small = device(bytes);
    Blocks blocks(*small, 24, 18);
    std::mt19937 random(2);
    std::vector<Size> order(24);
    std::iota(order.begin(), order.end(), 0);
    for (int call = 0; call < 60; ++call) {
      std::ranges::shuffle(order, random);
      std::vector<MoveList> lists(1 + random() % 6);
      for (std::size_t n = 0; n < lists.size(); ++n) {
        for (Size left = random() % 4; left > 0; --left) {
          lists[n].push_back(random_move(random, blocks[order[6 + random() % 18]], blocks[order[n]]));
        }
      }
      blocks.apply(lists);
      ASSERT_TRUE(std::equal(&blocks.values[18 * block], blocks.values.data() + 24 * block, &blocks.twin[18 * block]))
          << "memory that is not declared is up to date at once";
    }
    EXPECT_TRUE(blocks.agree()) << bytes;
  }
}

TEST_P(Arithmetic, KeepsBlocksWhileTheyFitAndEvictsTheOldest) {
  const auto small = device(least_device_bytes);
  ASSERT_EQ(small->capacity(), 4 * block * real_bytes);
  Blocks blocks(*small, 6, 6);
  blocks.copy(0, 1);
  EXPECT_EQ(blocks.copied_blocks(), 1) << "what is overwritten is not uploaded";
  blocks.copy(1, 2);
  blocks.copy(2, 3);
  blocks.copy(0, 3);
  EXPECT_EQ(blocks.copied_blocks(), 1);
  EXPECT_NE(blocks.values, blocks.twin) << "nothing has come back yet";
  blocks.copy(0, 4);
  EXPECT_EQ(blocks.copied_blocks(), 2) << "block 1 gives way, and is written back";
  blocks.copy(2, 3);
  EXPECT_EQ(blocks.copied_blocks(), 2);
  EXPECT_TRUE(blocks.agree());
  EXPECT_TRUE(blocks.agree());
  EXPECT_EQ(blocks.copied_blocks(), 5) << "each changed block comes back once";
}

TEST_P(Arithmetic, RunsMoreMovesThanOneTableHolds) {
  const auto small = device(least_device_bytes);
  Blocks blocks(*small, 2, 2);
  std::vector<MoveList> lists(1);
  for (const double factor : {2, 3}) {
    for (Size n = 0; n < block; ++n)
      lists[0].push_back({blocks[0] + n, blocks[1] + (block - 1 - n), {}, factor, factor == 3, n > 0});
  }
  blocks.apply(lists);
  EXPECT_TRUE(blocks.agree());
}

TEST_P(Arithmetic, KeepsDoublesAlignedBesideFloats) {
  struct {
    std::array<float, 2> floats{1, 2};
    double number = 3;
  } const neighbours;
  const auto small = device(least_device_bytes);
  DeviceCache cache(*small);
  double sum = 0;
  DeviceArithmetic(cache).apply(
      std::array{MoveList{{&neighbours.floats[1], &sum}, {&neighbours.number, &sum, {}, 1, true}}});
  EXPECT_EQ(sum, 5);
}

TEST_P(Arithmetic, MultipliesInAnyLayout) {
  const auto small = device(2 * least_device_bytes);
  Blocks blocks(*small, 3, 2);
  for (int layout = 0; layout < 16; ++layout) {
    const Size k = layout < 8 ? 37 : 0;
    const MatrixView a{blocks[0], 50, (layout & 1) != 0}, b{blocks[1], 51, (layout & 2) != 0};
    const MatrixView c{blocks[2], 52, (layout & 4) != 0};
    const auto in_twin = [&](MatrixView m) { return MatrixView{blocks.in_twin(m.data), m.stride, m.transposed}; };
    blocks.arithmetic.gemm(23, 41, k, -2, a, b, layout % 3, c);
    gemm(23, 41, k, -2, in_twin(a), in_twin(b), layout % 3, in_twin(c));
    EXPECT_TRUE(blocks.agree()) << layout;
  }
}

TEST_P(Arithmetic, KeepsAllOfSinglePrecisionInProducts) {
  const auto roomy = device(8 * least_device_bytes);
  DeviceCache cache(*roomy);
  constexpr Size n = 256;
  const std::vector<float> a(n * n, 1 + 0x1p-15F), b(n * n, 1);  // TF32 would round the first to 1.
  std::vector<float> c(n * n);
  DeviceArithmetic(cache).gemm(n, n, n, 1, {a.data(), n}, {b.data(), n, true}, 0, {c.data(), n});
  EXPECT_EQ(std::ranges::count(c, n + 0x1p-7F), n * n);
}

TEST_P(Arithmetic, DotsAndDivisionsMatchTheHost) {
  const auto small = device(least_device_bytes);
  Blocks blocks(*small, 40, 30);
  std::vector<MoveList> lists;
  std::vector<double> expected;
  std::vector<Division> divisions;
  for (Size n = 0; n < 39; ++n) {
    lists.push_back({Move::contiguous(blocks[n + 1], blocks[n], block - n), {blocks[0], blocks[n], {{{n, 1, 1}}}, 3}});
    expected.push_back(dot(blocks[n + 1], blocks[n], block - n) + 3 * dot(blocks[0], blocks[n], n));
    Division& division =
        divisions.emplace_back(Division{blocks[n], std::vector<double>(1 + n), std::vector<double>(70)});
    std::iota(division.rows.begin(), division.rows.end(), 0.25);
    std::iota(division.columns.begin(), division.columns.end(), -0.25);
    divide_by_sums(blocks.in_twin(blocks[n]), division.rows, division.columns);
  }
  EXPECT_EQ(blocks.arithmetic.dots(lists), expected);
  blocks.arithmetic.divide(divisions);
  EXPECT_TRUE(blocks.agree());
}

TEST_P(Arithmetic, DrawsTheHostsRandomNumbers) {
  EXPECT_EQ(uniform_number(0, 0), 0x1p-53 * (0x6627e8d5e169c58dULL >> 11)) << "Philox4x32-10's published answer";
  std::vector<double> on_host(10000), on_device(10000);
  draw_uniform(nullptr, 0x123456789abcdef1, 0xffffff00, on_host);
  draw_uniform(device(least_device_bytes).get(), 0x123456789abcdef1, 0xffffff00, on_device);
  EXPECT_EQ(on_host, on_device);
  EXPECT_EQ(on_host[9999], uniform_number(0x123456789abcdef1, 0xffffff00ULL + 9999));
}

// Without these the tests above could not find a missing wait.
TEST(HostDevice, PutsWorkOffAndLetsEitherStreamRunAhead) {
  const auto device = make_host_device(least_device_bytes);
  auto* pinned = reinterpret_cast<double*>(device->pinned().data());
  std::byte* memory = device->memory().data();
  const auto count_of_complete_copies = [&](bool holds) {
    int complete = 0;
    for (int n = 0; n < 40; ++n) {
      pinned[0] = n;
      device->upload(Stream::copy, Reals(pinned).bytes, memory, real_bytes);
      if (holds) device->hold(Stream::compute, device->mark(Stream::copy));
      device->download(Stream::compute, memory, Reals(pinned + 1).bytes, real_bytes);
      pinned[1] = -1;
      device->wait(Stream::compute, device->mark(Stream::compute));
      device->wait(Stream::copy, device->mark(Stream::copy));
      complete += pinned[1] == n ? 1 : 0;
    }
    return complete;
  };
  EXPECT_EQ(count_of_complete_copies(true), 40);
  const int unheld = count_of_complete_copies(false);
  EXPECT_TRUE(unheld > 0 && unheld < 40) << unheld;
}

}  // namespace
}  // namespace torcc::test
