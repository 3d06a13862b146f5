#pragma once

#include "core/log.hpp"
#include "job/results.hpp"

namespace torcc {

/// Collective. Runs the stages that are not yet finished, in order. It takes the settings and the resources from
/// `results` and fills in the rest as it goes, so that after an Error they hold what was found until then.
void calculate(const World& world, const Log& log, Restart& restart, Results& results);

}  // namespace torcc
