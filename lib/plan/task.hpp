#pragma once

#include "plan/sector.hpp"

namespace torcc {

/// A part of a product that one rank computes.
struct Task {
  int sector = 0;
  Brick brick;

  /// Whether an operand's panel is the same in both, so that the later of two steps need not pack it again.
  [[nodiscard]] bool shares_panel(Role operand, const Task& other) const {
    return sector == other.sector && brick.depth == other.brick.depth &&
           (operand == Role::left ? brick.rows == other.brick.rows : brick.columns == other.brick.columns);
  }
};

/// What comes before a first step.
inline constexpr Task no_task{.sector = -1};

/// A task small enough for its result to be one panel, and the steps in which its depth is packed and multiplied.
struct PanelTask : Task {
  Size step_depth = 0;
  int round = 0;
  std::size_t joint = 0;  ///< In lock-step, its number, which is the same on all ranks.
};

/// The buffers of a product line on one rank, in elements.
struct Workspace {
  Size left = 0, right = 0, result = 0, fetched = 0;
  Size block = 0, factor = 0, fetched_factors = 0;  ///< For a defined operand; there are two factors.
  /// In lock-step: each matrix in the form in which ranks exchange it, by Role, and what a reduction needs besides.
  std::array<Size, 3> exchanged{};
  Size reduction = 0;

  /// Where each lies. Those for a defined operand lie together.
  struct Layout {
    Range left, right, result, fetched, definition;
    std::array<Range, 3> exchanged;
    Range reduction;
  };
  [[nodiscard]] Layout layout() const {
    Size end = 0;
    const auto next = [&](Size elements) {
      end += elements;
      return Range{end - elements, end};
    };
    return {next(left),
            next(right),
            next(result),
            next(fetched),
            next(block + 2 * factor + fetched_factors),
            {next(exchanged[0]), next(exchanged[1]), next(exchanged[2])},
            next(reduction)};
  }
  [[nodiscard]] Size total() const { return layout().reduction.end; }
};

}  // namespace torcc
