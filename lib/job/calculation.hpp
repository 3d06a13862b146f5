#pragma once

#include "core/log.hpp"
#include "job/results.hpp"

namespace torcc {

/// What makes a calculation a benchmark. CCSD then need not converge, and (T) ends after a time.
struct Trial {
  std::unique_ptr<Integrals> integrals;
  double triples_seconds = 0;
};

/// Collective. Runs the stages that are not yet finished, in order. It takes the settings and the resources from
/// `results` and fills in the rest as it goes, so that after an Error they hold what was found until then.
void calculate(const World& world, const Log& log, Restart& restart, Results& results, Trial trial = {});

}  // namespace torcc
