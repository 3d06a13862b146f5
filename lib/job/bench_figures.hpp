#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/precision.hpp"
#include "topology/collective.hpp"

namespace torcc {

/// How fast a CCSD iteration, or a stretch of (T), ran. Operations and rates are those of all ranks together.
struct Sustained {
  Precision precision = Precision::fp64;
  double seconds = 0, predicted_seconds = 0;
  double flops = 0, useful_flops = 0;
  double gemm_rate = 0;  ///< In the same precision, measured in the same run.

  [[nodiscard]] double useful_rate() const { return useful_flops / seconds; }
};

struct TimedCollective {
  std::string team;  ///< Its shape.
  Collective collective = Collective::allgather;
  Algorithm algorithm = Algorithm::library;
  Size block_bytes = 0;
  double seconds = 0, predicted_seconds = 0;
  bool chosen = false;
};

/// What `torcc bench` has found.
struct BenchFigures {
  std::optional<Sustained> ccsd, triples;
  std::vector<TimedCollective> collectives;
};

}  // namespace torcc
