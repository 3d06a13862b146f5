#pragma once

#include "plan/distribution.hpp"
#include "plan/product_cost.hpp"

namespace torcc {

/// What a sum or a dot costs all ranks.
Work blockwise_work(const Line& line, const Intermediates& intermediates, Distributions& distributions,
                    Precision precision, const Machine& machine);

}  // namespace torcc
