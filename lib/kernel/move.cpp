#include "kernel/move.hpp"

#include <omp.h>

#include <algorithm>

#include "kernel/loops.hpp"

namespace torcc {
namespace {

using Dimension = Move::Dimension;

/// Less than this is not worth waking the threads for.
constexpr Size least_for_threads = 16384;

/// Orders the loops for the destination, and fuses those that are contiguous on both sides. The last is innermost.
void fuse(std::array<Dimension, 4>& dimensions) {
  std::ranges::sort(dimensions, {}, [](const Dimension& d) { return std::pair(d.size == 1, d.to_stride); });
  std::array<Dimension, 4> fused{};
  int last = 3;
  fused[last] = dimensions[0];
  for (const Dimension& next : std::span(dimensions).subspan(1)) {
    if (next.size == 1) break;
    Dimension& inner = fused[last];
    if (next.to_stride == inner.size * inner.to_stride && next.from_stride == inner.size * inner.from_stride) {
      inner.size *= next.size;
    } else {
      fused[--last] = next;
    }
  }
  dimensions = fused;
}

void apply_in_order(const MoveList& list) {
  for (const Move& move : list) apply(move);
}

void apply_on_threads(const Move& whole) {
  if (whole.volume() < least_for_threads) return apply(whole);
  const Move move = prepared(whole);
#pragma omp parallel
  {
    const Size threads = omp_get_num_threads();
    int cut = 0;
    while (cut < 3 && move.dimensions[cut].size < 2 * threads) ++cut;
    const Range mine = share(move.dimensions[cut].size, threads, omp_get_thread_num());
    Move part = move;
    if (move.from.bytes != nullptr) part.from = move.from + mine.begin * move.dimensions[cut].from_stride;
    part.to = move.to + mine.begin * move.dimensions[cut].to_stride;
    part.dimensions[cut].size = mine.size();
    run_loops(part);
  }
}

}  // namespace

Move prepared(Move move) {
  auto& dimensions = move.dimensions;
  if (move.from.bytes == nullptr) {
    for (Dimension& dimension : dimensions) dimension.from_stride = 0;
  }
  fuse(dimensions);
  // In a transposition, the two innermost loops are the contiguous ones of either side.
  for (int n = 0; n < 2 && dimensions[3].from_stride > 1; ++n) {
    if (dimensions[n].size > 1 && dimensions[n].from_stride == 1) {
      std::rotate(&dimensions[n], &dimensions[n + 1], &dimensions[3]);
    }
  }
  return move;
}

Size Move::volume() const { return dimensions[0].size * dimensions[1].size * dimensions[2].size * dimensions[3].size; }

void apply(const Move& move) {
  if (move.volume() > 0) run_loops(prepared(move));
}

void apply(std::span<const MoveList> lists) {
  if (omp_in_parallel() != 0) {
    for (const MoveList& list : lists) apply_in_order(list);
    return;
  }
  Size total = 0;
  Size longest = 0;
  Size moves = 0;
  for (const MoveList& list : lists) {
    Size volume = 0;
    for (const Move& move : list) volume += move.volume();
    total += volume;
    longest = std::max(longest, volume);
    moves += std::ssize(list);
  }
  const Size threads = omp_get_max_threads();
  if (threads > 1 && 3 * threads * longest > 2 * total && total > moves * least_for_threads) {
    for (const MoveList& list : lists) std::ranges::for_each(list, apply_on_threads);
    return;
  }
#pragma omp parallel for schedule(dynamic) if (total > least_for_threads)
  for (std::size_t n = 0; n < lists.size(); ++n) apply_in_order(lists[n]);  // NOLINT(modernize-loop-convert)
}

}  // namespace torcc
