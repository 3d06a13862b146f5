#pragma once

#include "engine/kept_operands.hpp"
#include "engine/teams.hpp"
#include "plan/routes.hpp"

namespace torcc {

/// Collective. Runs a product line round by round, with pulled panels or in lock-step, and delivers its result.
void run_product(const Context& context, const Line& line, const ProductPlan& plan, const Routes& routes,
                 KeptOperands& kept, Teams& teams);

}  // namespace torcc
