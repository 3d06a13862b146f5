#include "kernel/reduction_model.hpp"

#include <algorithm>
#include <cmath>

namespace torcc {
namespace {

/// A cache of reach C misses on a footprint F with probability 1 - C / F, so costs are linear in 1 / F.
double at(const CostCurve& curve, Size footprint) {
  footprint = std::clamp(footprint, footprint_of(0), footprint_of(curve.size() - 1));
  std::size_t below = 0;
  while (footprint_of(below + 1) < footprint) ++below;
  const double misses = 1 - static_cast<double>(footprint_of(below)) / static_cast<double>(footprint);
  return curve[below] + 2 * misses * (curve[below + 1] - curve[below]);
}

/// From nanoseconds within a second cache of 1 MiB, a third of 16 MiB, and memory.
CostCurve typical(double second, double third, double memory) {
  CostCurve curve;
  for (std::size_t point = 0; point < curve.size(); ++point) {
    const auto misses = [&](double reach) { return std::max(0.0, 1 - reach / footprint_of(point)); };
    curve[point] = 1e-9 * (second + (third - second) * misses(1 << 20) + (memory - third) * misses(1 << 24));
  }
  return curve;
}

}  // namespace

const char* name_of(Technique technique) {
  constexpr std::array names{"replication", "full-locking", "cache-sensitive-locking", "tile-locking"};
  return names[static_cast<int>(technique)];
}

// A lock is as wide as an element, which keeps both aligned.
Size elements_per_lock(Technique technique, const ReductionShape& shape) {
  if (technique == Technique::full_locking) return 1;
  return technique == Technique::cache_sensitive_locking ? cache_line / width(shape.precision) - 1 : shape.tile;
}

Size reduction_bytes(Technique technique, const ReductionShape& shape) {
  const Size copy = copy_stride(shape) * width(shape.precision);
  if (technique == Technique::replication) return (shape.contributors - 1) * copy;
  if (technique == Technique::full_locking) return 2 * copy;
  return cache_line * ceil_div(shape.elements, elements_per_lock(technique, shape));
}

Size reduction_footprint(Technique technique, const ReductionShape& shape) {
  const bool is_plain = technique == Technique::replication || technique == Technique::tile_locking;
  return is_plain ? shape.elements * width(shape.precision) : reduction_bytes(technique, shape);
}

double reached_bytes(Technique technique, const ReductionShape& shape, const ReductionLoad& load) {
  const auto footprint = static_cast<double>(reduction_footprint(technique, shape));
  const double sharers = technique == Technique::replication ? 1 : load.threads;
  const double each = cache_line + (load.run - 1) * footprint / shape.elements;
  return -std::expm1(-each * load.updates / load.threads * sharers / footprint) * footprint / sharers;
}

double active_threads(Technique technique, const ReductionShape& shape, int threads) {
  if (technique == Technique::replication) return threads;
  // The mean number of busy servers in a closed network of equal queues.
  const auto locks = static_cast<double>(ceil_div(shape.elements, elements_per_lock(technique, shape)));
  return locks * threads / (locks + threads - 1);
}

std::array<TechniqueRates, all_techniques.size()> typical_technique_rates() {
  const CostCurve clear = typical(0.02, 0.02, 0.04);
  const CostCurve first_use = typical(0.05, 0.1, 0);
  return {{{typical(3, 5, 35), typical(0.15, 0.2, 1.5), typical(0.15, 0.2, 0.8), first_use, clear,
            typical(0.05, 0.08, 0.08)},
           {typical(22, 23, 35), typical(7, 7, 7), typical(6, 6, 6), first_use, clear, typical(0.04, 0.03, 0.04)},
           {typical(30, 31, 45), typical(4, 4, 4), typical(3, 3, 3), first_use, clear, typical(0.06, 0.04, 0.05)},
           {typical(60, 40, 55), typical(2, 2, 2), typical(0.6, 0.6, 0.9), first_use, clear, {}}}};
}

ReductionTime predict_reduction(Technique technique, const ReductionShape& shape, const ReductionLoad& load,
                                const ReductionRates& rates) {
  const TechniqueRates& costs = rates.techniques[static_cast<int>(technique)];
  const Size footprint = reduction_footprint(technique, shape);
  const double bytes = static_cast<double>(reduction_bytes(technique, shape)) / load.threads;
  const double update = at(costs.update, footprint) +
                        (std::min(load.run, short_run) - 1) * at(costs.element, footprint) +
                        std::max<Size>(load.run - short_run, 0) * at(costs.long_element, footprint);
  return {rates.team_seconds + bytes * at(costs.clear, footprint),
          rates.team_seconds + load.updates * update / active_threads(technique, shape, load.threads) +
              reached_bytes(technique, shape, load) * at(costs.first_use, footprint),
          rates.team_seconds + bytes * at(costs.merge, footprint)};
}

}  // namespace torcc
