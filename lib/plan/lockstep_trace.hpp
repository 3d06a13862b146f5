#pragma once

#include "plan/product_trace.hpp"

namespace torcc {

/// Appends the steps of one round of a product on a torus.
void trace_lockstep(const ProductPlan& plan, int round, std::vector<StageTrace::Rank>& ranks, Transfers& transfers);

}  // namespace torcc
