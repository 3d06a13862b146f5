#pragma once

#include "engine/kept_operands.hpp"

namespace torcc {

/// Runs a product line that has a ThreadPlan.
void run_product_as_tasks(const Context& context, const Line& line, const ProductPlan& plan, KeptOperands& kept);

/// Spreads the pages of a stage's new tensors over the memory of the threads, in the order in which tasks are dealt.
void place_near_threads(const Store& store, const Stage& stage, int threads);

}  // namespace torcc
