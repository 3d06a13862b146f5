#pragma once

#include "plan/product_plan.hpp"

namespace torcc {

/// Whether this run of a product on a torus assembles all of a rank's defined panels, and stores them for good. The
/// replicas that their factors took are then better given to the blocks that later lines pull in every run.
template <class IsDue>
bool is_last_assembly(const ProductPlan& plan, int rank, const IsDue& is_due) {
  if (!plan.definition() || !plan.lockstep() || plan.lockstep()->grid().placement() == nullptr) return false;
  bool any = false;
  for (const PanelTask& task : plan.tasks(rank)) {
    for (const Brick& step : plan.steps(task)) {
      if (!is_due(plan.key(task.sector, step))) return false;
      any = true;
    }
  }
  return any;
}

}  // namespace torcc
