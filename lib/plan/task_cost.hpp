#pragma once

#include "plan/product_plan.hpp"

namespace torcc {

/// The time of each task of a one-rank plan, when the machine's threads share every step. `assembled_share` of the
/// defined panels are assembled.
std::vector<double> task_seconds(const ProductPlan& product, Precision precision, const Machine& machine,
                                 double assembled_share);

}  // namespace torcc
