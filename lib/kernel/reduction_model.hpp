#pragma once

#include <array>
#include <utility>

#include "core/precision.hpp"

namespace torcc {

/// How threads add to the same numbers. The first three are after Jin and Agrawal (2005). Only replication adds in a
/// fixed order.
enum class Technique {
  replication,              ///< A copy for each contributor but the first, merged at the end.
  full_locking,             ///< A lock beside each element.
  cache_sensitive_locking,  ///< A lock in each cache line, for the rest of it.
  tile_locking,             ///< In place, with a lock for each tile.
};

constexpr std::array all_techniques{Technique::replication, Technique::full_locking, Technique::cache_sensitive_locking,
                                    Technique::tile_locking};

/// As the `reduction` key spells it.
const char* name_of(Technique technique);

/// The numbers that are summed into.
struct ReductionShape {
  Size elements = 0;
  int contributors = 1;
  Precision precision = Precision::fp64;
  Size tile = 1024;  ///< Elements for each lock of tile locking.
};

constexpr Size cache_line = 64;

/// Copies start on cache lines in either precision.
constexpr Size copy_stride(const ReductionShape& shape) {
  return round_up(shape.elements, cache_line / width(Precision::fp32));
}

/// The memory that a technique takes, beside the result itself.
Size reduction_bytes(Technique technique, const ReductionShape& shape);
/// How many consecutive elements share a lock.
Size elements_per_lock(Technique technique, const ReductionShape& shape);

/// What is added: runs of consecutive elements, at random places.
struct ReductionLoad {
  int threads = 1;
  Size updates = 0;  ///< Of all threads together.
  Size run = 1;      ///< Elements in each.
};

/// Seconds on one thread, while the others do likewise, by the memory that the thread goes over. Caches, the TLB and
/// coherence are in the rise from one footprint to the next.
using CostCurve = std::array<double, 14>;
constexpr Size footprint_of(std::size_t point) { return Size{16384} << point; }

/// Further elements of a run get cheaper once the processor fetches ahead.
constexpr Size short_run = 16;

struct TechniqueRates {
  CostCurve update{};          ///< An update of one element.
  CostCurve element{};         ///< Each further element of a run, up to a short one.
  CostCurve long_element{};    ///< Each element beyond.
  CostCurve first_use{};       ///< Each byte that updates are the first to bring into the cache.
  CostCurve clear{}, merge{};  ///< Each byte of the technique's memory.
};

/// Each curve, with its name in a calibration file.
inline constexpr auto technique_curves = std::to_array<std::pair<const char*, CostCurve TechniqueRates::*>>({
    {"update", &TechniqueRates::update},
    {"element", &TechniqueRates::element},
    {"long_element", &TechniqueRates::long_element},
    {"first_use", &TechniqueRates::first_use},
    {"clear", &TechniqueRates::clear},
    {"merge", &TechniqueRates::merge},
});

std::array<TechniqueRates, all_techniques.size()> typical_technique_rates();

struct ReductionRates {
  std::array<TechniqueRates, all_techniques.size()> techniques = typical_technique_rates();
  double team_seconds = 2e-6;  ///< To start the threads and wait for them.
};

struct ReductionTime {
  double clear = 0, updates = 0, merge = 0;
  [[nodiscard]] double total() const { return clear + updates + merge; }
};

ReductionTime predict_reduction(Technique technique, const ReductionShape& shape, const ReductionLoad& load,
                                const ReductionRates& rates);

/// Where the curves are read: the bytes that one thread's updates are spread over.
Size reduction_footprint(Technique technique, const ReductionShape& shape);
/// For each thread, how much of that the updates are expected to reach.
double reached_bytes(Technique technique, const ReductionShape& shape, const ReductionLoad& load);
/// How many of the threads get on at a time, the others waiting for locks.
double active_threads(Technique technique, const ReductionShape& shape, int threads);

}  // namespace torcc
