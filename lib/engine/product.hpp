#pragma once

#include "engine/delivery.hpp"
#include "engine/kept_operands.hpp"
#include "engine/teams.hpp"

namespace torcc {

/// Runs a product line: pack, multiply, unpack. Each step's blocks are pulled while the step before is multiplied.
void run_product(const Context& context, const Line& line, const ProductPlan& plan, const Routes& routes,
                 KeptOperands& kept, Teams& teams);

}  // namespace torcc
