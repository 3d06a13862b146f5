#pragma once

#include "engine/triple_panels.hpp"

namespace torcc::triple {

/// A cell, ready to compute: its panels fetched, and its products and orbits listed for the kernel.
class CellProgram {
 public:
  CellProgram(const Form& form, const Cell& cell, PanelCache& panels);

  /// The task's share of the sum. Threads may call it at once, each with its own work array.
  [[nodiscard]] double compute(Size task, Reals work) const;

 private:
  const Form* form_;
  Cell cell_;
  std::vector<Pair> pairs_;
  LaneProgram program_;
};

}  // namespace torcc::triple
