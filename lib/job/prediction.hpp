#pragma once

#include "core/log.hpp"
#include "job/request.hpp"
#include "job/results.hpp"

namespace torcc {

/// Collective. Plans the job on each of the request's layouts. `results` get the plan of the fastest, and after an
/// Error hold what was found until then.
void predict(const World& world, const Log& log, const Request& request, Results& results);

}  // namespace torcc
