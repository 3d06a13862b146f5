#pragma once

#include "core/log.hpp"
#include "job/results.hpp"

namespace torcc {

// Both are collective. They take the settings from `results` and fill in the rest as they go, so that after an Error
// it holds what was found until then.

/// Runs the stages that are not yet finished, in order.
void calculate(const World& world, const Log& log, Restart& restart, Results& results);
/// Plans them, on `results.resources`.
void predict(const World& world, const Log& log, Results& results);

}  // namespace torcc
