#pragma once

#include "engine/context.hpp"

namespace torcc {

// Lines without a product. The owner of each block of the result, or of the dot's left side, pulls the other terms.

void run_sum(const Context& context, const SumLine& line, bool accumulates);
void run_dot(const Context& context, const DotLine& line, bool accumulates);

}  // namespace torcc
