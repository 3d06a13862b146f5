#pragma once

#include "plan/triple_form.hpp"
#include "plan/triple_plan.hpp"

namespace torcc::triple {

/// Where the elements of X lie in a thread's work array: a cube for each arrangement of a cell's chunks.
struct WorkLayout {
  std::array<LaneOffset, 3> strides{};
  LaneOffset cube = 0, scratch = 0;
  Size elements = 0;
  explicit WorkLayout(const Grid& grid);
};

/// Whether a factor of a defined term is worth keeping: one without inner letters serves many panels.
bool is_shared(const Term& factor, const Operand& operand);

/// A cache of equal slots.
struct PoolSize {
  Size slot_elements = 0;
  Size least = 0;  ///< What one cell needs at once.
  Size most = 0;   ///< Enough that nothing is ever made twice.
  Size slots = 0;
};

/// A rank's buffers, in elements.
struct Buffers {
  Precision precision = Precision::fp64;
  std::vector<PoolSize> panels;  ///< One for each operand.
  PoolSize shared_factors;
  Size read = 0;  ///< Always fp64.
  Size factor = 0, defined_box = 0;
  Size work = 0;  ///< For each thread.
  int threads = 1;
  /// Whether the pools hold two cells, so that one is fetched while the other is computed.
  bool prefetches = false;
  Size table_bytes = 0;

  [[nodiscard]] Size bytes() const;
  /// The same with caches as large as pays, within `budget` bytes.
  [[nodiscard]] Buffers grown(Size budget, bool wants_prefetch) const;
};

Buffers least_buffers(const Form& form, Precision precision, int threads);

/// What a run may allocate on a machine. Any run may need the least fp64 buffers.
struct MemoryPlan {
  Stage stage;
  Buffers least_fp64, fp64, fp32;
  Size floor_bytes = 0;
  Size gathered_bytes = 0;  ///< A rank's part of its node's copy of the inputs, if there is room for one.
  MemoryPlan(const Form& form, const TripleSettings& settings, const Machine& machine);
};

}  // namespace torcc::triple
