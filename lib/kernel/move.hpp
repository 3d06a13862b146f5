#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/precision.hpp"

namespace torcc {

/// to (+)= factor * from, over a strided box of up to four dimensions, converting precision on the way. All packing,
/// unpacking and permuting is made of these. `from` may be `to` itself; a null `from` stands for zeros.
struct Move {
  struct Dimension {
    Size size = 1, from_stride = 0, to_stride = 0;
  };
  Reals from, to;
  std::array<Dimension, 4> dimensions{};
  double factor = 1;
  bool adds = false;
  /// Whether it writes nothing that the move before it touches, nor those that that one runs beside.
  bool beside_previous = false;

  static Move contiguous(Reals from, Reals to, Size count) { return {from, to, {{{count, 1, 1}}}}; }
  [[nodiscard]] Size volume() const;
};

/// Moves that run in order, and write nothing that another list touches.
using MoveList = std::vector<Move>;

/// The same move with its loops ordered and fused, the last innermost.
Move prepared(Move move);

/// On the calling thread.
void apply(const Move& move);
/// On the rank's threads, or within a task on that task's.
void apply(std::span<const MoveList> lists);

}  // namespace torcc
