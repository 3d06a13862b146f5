#pragma once

#include <vector>

#include "comm/window.hpp"

namespace torcc {

/// Hands out ranges of numbered tasks to whichever rank asks. It also carries a halt from any rank to the others.
class TaskQueue {
 public:
  /// Collective, as is destruction.
  explicit TaskQueue(const World& world);

  /// Collective.
  void fill(const std::vector<Range>& tasks);
  /// What is left of this rank's range, or else a new one; empty if there are no more.
  Range claim();
  /// Marks this rank's range as done, up to `end`.
  void finish(Size end) { mine_.begin = end; }
  /// Collective. The tasks that no rank has finished. It also clears the halt.
  std::vector<Range> unfinished();

  void halt();
  [[nodiscard]] bool is_halted() const;

 private:
  /// Two counters on the root, which only grow.
  enum Counter { claims, halts };
  [[nodiscard]] Size fetch_and_add(Counter counter, Size increment) const;
  /// Collective.
  [[nodiscard]] Size settled(Counter counter) const;

  World world_;
  Window counters_;
  std::vector<Range> ranges_;
  Range mine_;
  Size claims_before_ = 0, halts_before_ = 0;
};

}  // namespace torcc
