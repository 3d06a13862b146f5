#pragma once

#include "core/precision.hpp"

#include "plan/process_grid.hpp"
#include "plan/product_form.hpp"
#include "plan/traffic.hpp"

namespace torcc {

/// How every rank of a grid goes through its share of a sector: in so many parts along each axis, the depth innermost.
struct Pipeline {
  ByAxis<Size> parts{1, 1, 1};
  /// The operand whose free axis is the outer loop.
  Role outer = Role::left;
  /// Whether that operand's panels stay through the middle loop, and so are gathered once.
  bool keeps_outer = false;
  double seconds = 0;  ///< Predicted, in fp64.
};

struct PipelineCost {
  double seconds = 0;
  Traffic traffic;
};
PipelineCost pipeline_cost(const ProductForm& form, const Sector& sector, const ProcessGrid& grid,
                           const Machine& machine, const Pipeline& pipeline, Precision precision);

/// The fastest whose panels have about `panel_limit` elements at most.
Pipeline best_pipeline(const ProductForm& form, const Sector& sector, const ProcessGrid& grid, const Machine& machine,
                       Size panel_limit);

}  // namespace torcc
