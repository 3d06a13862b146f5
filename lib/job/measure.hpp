#pragma once

#include <functional>

#include "job/calibration_file.hpp"

namespace torcc {

// All are collective, and all ranks measure at once, as they would compute at once. `memory` is for each rank.

void measure_gemm(const World& world, Calibration& calibration);
void measure_moves(const World& world, Size memory, Calibration& calibration);
/// Barriers, given several ranks, and transfers, given several nodes.
void measure_network(const World& world, Calibration& calibration);

/// The mean over the ranks of the median time of `step`. It runs once to warm up, and then in batches of some
/// milliseconds, as often on every rank.
double typical_seconds(const World& world, const std::function<void()>& step);

}  // namespace torcc
