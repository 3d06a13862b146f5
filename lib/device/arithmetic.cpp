#include "device/arithmetic.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace torcc {
namespace {

using kernels::group_threads;
using kernels::Walk;
using Piece = DeviceCache::Piece;

/// Eight elements for each thread repay its search for its walk.
constexpr Size least_stretch = 8 * group_threads;
/// Each thread of a dot leaves a number to be summed.
constexpr Size most_groups_of_a_dot = 16;

/// The bytes from the first to the last that an operation touches of one operand.
struct Reach {
  std::byte* begin = nullptr;
  Size bytes = 0;
  bool writes = false;
  bool overwrites = false;  ///< All of them, without reading any.
  [[nodiscard]] std::byte* end() const { return begin + bytes; }
};

Reach reach_of(Reals data, const Move& move, Size Move::Dimension::*stride) {
  Size elements = 1;
  for (const Move::Dimension& dimension : move.dimensions) elements += (dimension.size - 1) * dimension.*stride;
  return {data.bytes, elements * width(data.precision)};
}

std::array<Reach, 2> reaches(const Move& move, bool writes) {
  Reach to = reach_of(move.to, move, &Move::Dimension::to_stride);
  to.writes = writes;
  to.overwrites = writes && !move.adds && to.bytes == move.volume() * width(move.to.precision);
  return {reach_of(move.from, move, &Move::Dimension::from_stride), to};
}

Reach reach_of(MatrixView matrix, Size rows, Size columns) {
  return {matrix.data.bytes,
          matrix.from(rows - 1, columns - 1).data.bytes - matrix.data.bytes + width(matrix.data.precision)};
}

/// Joins reaches that overlap, and then those that are only read and lie close: a gap within a page can be read too.
std::vector<Reach> joined(std::vector<Reach> reaches) {
  const auto join_if = [&](const auto& belong_together) {
    std::vector<Reach> fewer;
    for (const Reach& next : reaches) {
      if (fewer.empty() || !belong_together(fewer.back(), next)) {
        fewer.push_back(next);
        continue;
      }
      Reach& last = fewer.back();
      last = {last.begin, std::max(last.end(), next.end()) - last.begin, last.writes || next.writes};
    }
    reaches = std::move(fewer);
  };
  std::ranges::sort(reaches, {}, &Reach::begin);
  join_if([](const Reach& last, const Reach& next) { return next.begin < last.end(); });
  join_if([](const Reach& last, const Reach& next) {
    constexpr Size page = 4096;
    const bool stays_aligned = (next.begin - last.begin) % real_bytes == 0;
    return !last.writes && !next.writes && stays_aligned && next.begin - last.end() < page &&
           next.end() - last.begin <= 8 * page;
  });
  return reaches;
}

Walk walk_of(const Move& move) {
  constexpr Size most_elements = Size{1} << 31;
  const auto [from, to] = reaches(move, false);
  TORCC_ASSERT(from.bytes < most_elements * width(move.from.precision) &&
               to.bytes < most_elements * width(move.to.precision));
  Walk walk{.from = move.from.bytes,
            .to = move.to.bytes,
            .factor = move.factor,
            .from_fp32 = move.from.precision == Precision::fp32,
            .to_fp32 = move.to.precision == Precision::fp32,
            .adds = move.adds};
  for (int n = 0; n < 4; ++n) {
    walk.sizes[n] = move.dimensions[n].size;
    walk.from_strides[n] = move.dimensions[n].from_stride;
    walk.to_strides[n] = move.dimensions[n].to_stride;
  }
  return walk;
}

/// Walks for one launch.
struct Launch {
  std::vector<Walk> walks;
  Size groups = 0;

  void add(const Move& move, Size most_groups = Size{1} << 21) {
    Walk& walk = walks.emplace_back(walk_of(move));
    walk.first_group = static_cast<std::uint32_t>(groups);
    walk.stretch = std::max(least_stretch, round_up(ceil_div(move.volume(), most_groups), group_threads));
    groups += ceil_div(move.volume(), walk.stretch);
  }
  [[nodiscard]] bool is_full(const Channel& channel) const {
    return (std::ssize(walks) + 1) * Size{sizeof(Walk)} > channel.largest_table();
  }
  /// Leaves it empty.
  template <class Kernel, class... More>
  void start(Channel& channel, More... more) {
    if (walks.empty()) return;
    const kernels::Walks table{channel.table<Walk>(walks), static_cast<std::uint32_t>(walks.size())};
    channel.launch(Kernel{table, more...}, groups * group_threads);
    *this = {};
  }
};

}  // namespace

/// Brings the operands of one call to the device, as many at a time as there is room for.
class DeviceArithmetic::Call {
 public:
  explicit Call(DeviceArithmetic& owner)
      : blocks_(owner.blocks_), memory_(owner.cache_.channel().device().memory()), lease_(owner.cache_) {}

  /// Each operand must be announced, and then `begin` called, before any is fetched.
  void announce(std::span<const Reach> operands) {
    for (const Reach& reach : operands) {
      if (needs_fetching(reach) && find(blocks_, reach) == nullptr) strays_.push_back(reach);
    }
  }
  void announce(std::span<const MoveList> lists, bool writes) {
    for (const MoveList& list : lists) {
      for (const Move& move : list) {
        if (move.volume() > 0) announce(reaches(move, writes));
      }
    }
  }
  void begin() {
    for (const Reach& reach : joined(std::move(strays_))) visitors_.try_emplace(reach.begin, reach.bytes, reach.begin);
  }

  /// Turns the operands' addresses into the device's. If there is no room, `start_work` must use those fetched so far.
  template <std::size_t count, class StartWork>
  std::array<Reach, count> fetch(std::array<Reach, count> operands, const StartWork& start_work) {
    std::array<Piece*, count> pieces{};
    if (!lease(operands, pieces)) {
      start_work();
      lease_.end();
      if (!lease(operands, pieces)) throw std::runtime_error("the device's memory is too small; raise device-memory");
    }
    for (std::size_t n = 0; n < count; ++n) {
      if (pieces[n] == nullptr) continue;
      if (operands[n].writes) pieces[n]->mark_dirty();
      operands[n].begin = pieces[n]->data() + (operands[n].begin - pieces[n]->home());
    }
    return operands;
  }
  template <class StartWork>
  Move fetch(Move move, bool writes, const StartWork& start_work) {
    const auto [from, to] = fetch(reaches(move, writes), start_work);
    move.from.bytes = from.begin;
    move.to.bytes = to.begin;
    return move;
  }

  /// Once all work has been started.
  void end() {
    lease_.end();
    for (auto& visitor : visitors_) visitor.second.write_back();
  }

 private:
  [[nodiscard]] bool needs_fetching(const Reach& reach) const {
    return reach.begin != nullptr && (reach.begin < memory_.data() || reach.begin >= memory_.data() + memory_.size());
  }

  static Piece* find(Pieces& pieces, const Reach& reach) {
    auto found = pieces.upper_bound(reach.begin);
    if (found == pieces.begin()) return nullptr;
    Piece& piece = (--found)->second;
    if (reach.begin >= piece.home() + piece.bytes()) return nullptr;
    TORCC_ASSERT(reach.end() <= piece.home() + piece.bytes());
    return &piece;
  }

  /// What is written comes last, so that a piece which is left unfilled is sure to be overwritten.
  bool lease(std::span<const Reach> operands, std::span<Piece*> pieces) {
    for (std::size_t n = 0; n < operands.size(); ++n) {
      const Reach& reach = operands[n];
      if (!needs_fetching(reach)) continue;
      Piece* block = find(blocks_, reach);
      Piece& piece = *(pieces[n] = block != nullptr ? block : find(visitors_, reach));
      if (!lease_.add(piece, reach.overwrites && reach.bytes == piece.bytes() ? nullptr : piece.home())) return false;
    }
    return true;
  }

  Pieces& blocks_;
  std::span<std::byte> memory_;
  std::vector<Reach> strays_;
  Pieces visitors_;
  DeviceCache::Lease lease_;
};

void DeviceArithmetic::declare(std::span<std::byte> block) {
  TORCC_ASSERT(blocks_.try_emplace(block.data(), std::ssize(block), block.data()).second);
}

void DeviceArithmetic::write_back(std::span<std::byte> block) { blocks_.at(block.data()).write_back(); }

void DeviceArithmetic::forget(std::span<std::byte> block) { blocks_.erase(block.data()); }

// The first moves of all lists are one launch, the second ones the next, and so on.
void DeviceArithmetic::apply(std::span<const MoveList> lists) {
  Channel& channel = cache_.channel();
  std::vector<Launch> waves;
  const auto start_work = [&] {
    for (Launch& wave : waves) wave.start<kernels::Moves>(channel);
  };
  Call call(*this);
  call.announce(lists, true);
  call.begin();
  for (const MoveList& list : lists) {
    std::size_t depth = 0;
    for (const Move& move : list) {
      if (!move.beside_previous || depth == 0) waves.resize(std::max(waves.size(), ++depth));
      if (move.volume() == 0) continue;
      const Move fetched = prepared(call.fetch(move, true, start_work));
      if (waves[depth - 1].is_full(channel)) start_work();
      waves[depth - 1].add(fetched);
    }
  }
  start_work();
  call.end();
}

void DeviceArithmetic::gemm(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, double beta,
                            MatrixView c) {
  if (m == 0 || n == 0) return;
  if (c.transposed) return gemm(n, m, k, alpha, b.transpose(), a.transpose(), beta, c.transpose());
  if (k == 0) {
    const Move scale{beta == 0 ? Reals() : c.data, c.data, {{{m, c.stride, c.stride}, {n, 1, 1}}}, beta};
    return apply(std::array{MoveList{scale}});
  }
  std::array operands{reach_of(a, m, k), reach_of(b, k, n), reach_of(c, m, n)};
  operands[2].writes = true;
  Call call(*this);
  call.announce(operands);
  call.begin();
  operands = call.fetch(operands, [] {});
  a.data.bytes = operands[0].begin;
  b.data.bytes = operands[1].begin;
  c.data.bytes = operands[2].begin;
  cache_.channel().gemm({m, n, k, alpha, a, b, beta, c});
  call.end();
}

void DeviceArithmetic::divide(std::span<const Division> divisions) {
  std::vector<double> terms;
  for (const auto& [values, rows, columns] : divisions) {
    terms.insert(terms.end(), rows.begin(), rows.end());
    terms.insert(terms.end(), columns.begin(), columns.end());
  }
  std::vector<std::array<Reach, 2>> operands;
  Call call(*this);
  std::byte* next = Reals(terms.data()).bytes;
  for (const auto& [values, rows, columns] : divisions) {
    const Reach of_terms{next, (std::ssize(rows) + std::ssize(columns)) * real_bytes};
    operands.push_back(
        {of_terms, {values.bytes, std::ssize(rows) * std::ssize(columns) * width(values.precision), true}});
    call.announce(operands.back());
    next = of_terms.end();
  }
  call.begin();
  Launch launch;
  const auto start_work = [&] { launch.start<kernels::Divisions>(cache_.channel()); };
  for (std::size_t n = 0; n < divisions.size(); ++n) {
    const auto [from, to] = call.fetch(operands[n], start_work);
    const Size rows = std::ssize(divisions[n].rows);
    const Size columns = std::ssize(divisions[n].columns);
    if (launch.is_full(cache_.channel())) start_work();
    launch.add({{from.begin, Precision::fp64},
                {to.begin, divisions[n].values.precision},
                {{{}, {}, {rows, 1, columns}, {columns, 0, 1}}}});
  }
  start_work();
  call.end();
}

std::vector<double> DeviceArithmetic::dots(std::span<const MoveList> lists) {
  Channel& channel = cache_.channel();
  std::vector<double> results(lists.size());
  Launch launch;
  std::vector<std::size_t> list_of_group;
  const auto start_work = [&] {
    const Size groups = launch.groups;
    if (groups == 0) return;
    double* sums = channel.scratch(groups * (1 + group_threads));
    launch.start<kernels::Dots>(channel, sums + groups);
    channel.launch(kernels::Sums{sums + groups, group_threads, group_threads, 1, sums}, groups);
    std::vector<double> of_groups(groups);
    channel.download(Reals(sums).bytes, Reals(of_groups.data()).bytes, groups * real_bytes, channel.mark());
    for (Size group = 0; group < groups; ++group) results[list_of_group[group]] += of_groups[group];
    list_of_group.clear();
  };
  const Size most_groups = channel.largest_table() / real_bytes / (1 + group_threads) - most_groups_of_a_dot;
  Call call(*this);
  call.announce(lists, false);
  call.begin();
  for (std::size_t n = 0; n < lists.size(); ++n) {
    for (const Move& move : lists[n]) {
      if (move.volume() == 0 || move.from.bytes == nullptr) continue;
      const Move fetched = prepared(call.fetch(move, false, start_work));
      if (launch.groups > most_groups) start_work();
      launch.add(fetched, most_groups_of_a_dot);
      list_of_group.resize(launch.groups, n);
    }
  }
  start_work();
  call.end();
  return results;
}

}  // namespace torcc
