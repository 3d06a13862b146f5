#pragma once

#include <vector>

#include "kernel/reduction_model.hpp"

namespace torcc {

/// The model's constants on this machine, with the rank's threads. It takes a few seconds, and at most `memory` bytes:
/// beyond those, the curves stay level.
ReductionRates measure_reduction_rates(Size memory);

struct ReductionTrial {
  Technique technique = Technique::replication;
  ReductionShape shape;
  ReductionLoad load;
  double predicted_seconds = 0, seconds = 0;
};

/// Predicts and then times each technique, on sizes and runs that `measure_reduction_rates` does not use. It is an
/// Error if a sum comes out wrong.
std::vector<ReductionTrial> try_reductions(const ReductionRates& rates, Size memory);

}  // namespace torcc
