#pragma once

#include "plan/estimate.hpp"
#include "plan/product_cost.hpp"
#include "plan/stage_plan.hpp"

namespace torcc {

/// For all ranks, or for an even sample of them.
using KeptByRank = std::map<int, KeptPanels>;

/// What the cost of a line depends on, beyond the line.
struct StageContext {
  const Machine& machine;
  const StagePlan& plan;
  KeptByRank kept;
  bool mixed = false;
};

/// What a product line costs all ranks, on its back end. The operations are exact.
Runs product_runs(const ProductPlan& product, const Intermediates& intermediates, const StageContext& stage);

}  // namespace torcc
