#pragma once

#include "engine/triple_boxes.hpp"
#include "kernel/move.hpp"

namespace torcc::triple {

/// Where a box begins in a panel, and how the panel's elements lie.
struct BoxPlace {
  Reals first;
  Size row_stride = 0, depth_stride = 0;
  std::array<Move::Dimension, 2> outer;
};

/// The moves that add a term's values to a panel.
inline std::vector<MoveList> scatter(const Operand& operand, const PanelBox& box, const BoxReader::Values& values,
                                     const BoxPlace& place) {
  Move move{.to = place.first, .factor = box.term.coefficient, .adds = true};
  for (std::size_t n = 0; n < operand.outer.size(); ++n) {
    move.dimensions[n] = {place.outer[n].size, values.strides.at(operand.outer[n].letter), place.outer[n].to_stride};
  }
  if (const auto letter = box.piece.letter) {
    move.dimensions[2] = {box.piece.stretch.range.size(), values.strides.at(*letter), place.depth_stride};
  }
  // A move covers the last inner letter, whose range may depend on the first.
  const Range first = operand.inner.size() == 2 ? box.group.stretches[0].range : Range{0, 1};
  const Range last = box.group.stretches.back().range;
  std::vector<MoveList> lists;
  for (Size x = first.begin; x < first.end; ++x) {
    const Size count = operand.triangular ? std::clamp(x, last.begin, last.end) - last.begin : last.size();
    move.from = values.data + (x - first.begin) * values.strides.at(operand.inner.front().letter);
    move.dimensions[3] = {count, values.strides.at(operand.inner.back().letter), place.row_stride};
    if (count > 0) lists.push_back({move});
    move.to = move.to + count * place.row_stride;
  }
  return lists;
}

}  // namespace torcc::triple
