#pragma once

#include "job/request.hpp"
#include "job/results.hpp"

namespace torcc {

/// Collective. `torcc bench`: fills in `results`, whose settings are the request's.
void bench(const World& world, const Log& log, const BenchSettings& bench, Results& results);

/// Collective. Times every algorithm for every collective, on teams along the first dimensions of the grid.
std::vector<TimedCollective> time_collectives(const World& world, const Log& log, const Placement& placement,
                                              Size bytes_per_rank);

}  // namespace torcc
