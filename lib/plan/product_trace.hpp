#pragma once

#include "plan/stage_trace.hpp"

namespace torcc {

/// Writes one rank's part of consecutive phases, which are added as they are needed.
class Timeline {
 public:
  Timeline(Transfers& transfers, std::vector<StageTrace::Rank>& ranks, int rank, std::size_t first_phase = 0)
      : transfers_(transfers), ranks_(ranks), rank_(rank), next_(first_phase) {}

  /// The rank's next phase: the gets that it has started, beside some arithmetic.
  void add(double flops);

 private:
  Transfers& transfers_;
  std::vector<StageTrace::Rank>& ranks_;
  int rank_;
  std::size_t next_;
};

/// Makes a panel of a defined operand, unless the rank has it: block by block, each while the next one's factors
/// arrive.
void trace_assembly(const ProductPlan& plan, const PanelKey& key, StageTrace::Rank& rank, Timeline& timeline);

Transfers trace_product(const ProductPlan& plan, const Distribution& result, std::vector<StageTrace::Rank>& ranks);

}  // namespace torcc
