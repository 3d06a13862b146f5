#pragma once

#include "plan/product_plan.hpp"

namespace torcc {

/// What one task adds to one block of the result.
struct Deposit {
  struct Piece {
    Size row = 0, column = 0;
    int term = 0;
  };
  Block block{};
  std::vector<Piece> pieces;
  /// If other tasks add to the block too: its number among the shared blocks, and this task's among those tasks.
  std::optional<Size> shared;
  int contributor = 0;
};

struct SharedBlock {
  Block block{};
  Size elements = 0;
  int contributors = 0;

  /// It is one tile, under one lock.
  [[nodiscard]] ReductionShape shape(Precision precision) const {
    return {elements, contributors, precision, elements};
  }
};

/// A product line as tasks for the threads of one rank. Each thread packs, multiplies and unpacks whole tasks in its
/// own panels. Which thread runs a task changes nothing, but for the order in which locks are won.
struct ThreadPlan {
  /// Deals the tasks of a one-rank plan, which take so many seconds each.
  ThreadPlan(const ProductPlan& product, std::span<const double> seconds, int workers);

  std::vector<Range> queues;
  std::vector<std::vector<Deposit>> deposits;  ///< By task.
  std::vector<Block> reached;                  ///< Sorted.
  std::vector<SharedBlock> shared;
  Technique technique = Technique::replication;
  /// A thread's panels, and after them a block in which it gathers what it adds under fine locks.
  Size panel_bytes = 0, block_bytes = 0;
  /// From one thread's workspace to the next. The reductions follow the last.
  Size stride = 0;

  [[nodiscard]] int workers() const { return static_cast<int>(queues.size()); }
  [[nodiscard]] bool has_fine_locks() const;
  [[nodiscard]] Size worker_bytes() const;
  [[nodiscard]] Size shared_bytes(Precision precision = Precision::fp64) const;
  [[nodiscard]] Size bytes() const { return workers() * worker_bytes() + shared_bytes(); }
};

/// The time of the whole line, given that of each task on one thread.
double line_seconds(const ThreadPlan& plan, std::span<const double> task_seconds, Precision precision,
                    const Machine& machine);
/// The bytes that its reductions write, beyond unpacking.
double reduction_traffic(const ThreadPlan& plan, Precision precision);

}  // namespace torcc
