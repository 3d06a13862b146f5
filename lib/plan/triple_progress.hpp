#pragma once

#include <optional>

#include "plan/triple_plan.hpp"
#include "plan/triple_sampling.hpp"

namespace torcc::triple {

/// The whole state of a triple sum between slices. It says nothing of ranks, tiles of storage or memory.
struct Progress {
  Size task_count = 0;  ///< Of the grid.
  double total_flops = 0;
  Precision precision = Precision::fp64;
  Sampling sampling;
  Sampling::Estimate latest;     ///< From the last finished round.
  std::vector<Range> remaining;  ///< The tasks that this round has yet to look at.

  [[nodiscard]] Tally total() const;
  [[nodiscard]] bool is_finished(const TripleSettings& settings) const {
    return remaining.empty() && sampling.meets(settings.target_error);
  }

  [[nodiscard]] std::vector<double> encoded() const;
  /// Nothing if the numbers are of another scheme or another grid, or are of no use under these settings.
  static std::optional<Progress> decoded(std::span<const double> numbers, Size task_count,
                                         const TripleSettings& settings);
};

}  // namespace torcc::triple
