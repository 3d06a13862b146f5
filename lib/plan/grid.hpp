#pragma once

#include "plan/machine.hpp"
#include "plan/product_form.hpp"
#include "plan/task.hpp"

namespace torcc {

/// Each rank's share of a product. A sector is spread over a two-dimensional grid of ranks, in strips of equal work,
/// so that a rank pulls a share of the operands that falls with the root of the rank count. Where the operands dwarf
/// the result, the depth is cut too, and the partial results are summed by the owners.
std::vector<std::vector<Task>> spread(const ProductForm& form, const Machine& machine);

}  // namespace torcc
