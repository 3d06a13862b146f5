#pragma once

#include <functional>
#include <memory>

#include "plan/transfers.hpp"

namespace torcc::scaling {

/// How closely transfers are replayed.
struct Fidelity {
  /// The most phases of a line, with arithmetic and again without, that are replayed. They stand for the others.
  int samples = 0;
  /// Events that are closer than this share of a replayed phase happen together.
  double resolution = 0;
};

/// What some transfers cost.
struct Cost {
  double seconds = 0;  ///< Simulated.
  /// What ranks in strict step would need for each phase's slowest arithmetic, for its fullest links, and for the
  /// longer.
  double compute_seconds = 0, link_seconds = 0, bound_seconds = 0;
  double flops = 0, bytes = 0, hop_bytes = 0;
  std::vector<double> bytes_by_link;

  [[nodiscard]] double busiest_link_bytes() const;
  Cost& operator+=(const Cost& more);
};

/// A torus in SimGrid, with one rank on each node. A process can have only one.
class SimulatedTorus {
 public:
  SimulatedTorus(const Placement& placement, double node_flops);
  ~SimulatedTorus();

  /// Bytes are counted along the routes of all messages. With no samples nothing is timed.
  Cost replay(const Transfers& transfers, const Fidelity& fidelity);
  /// Each rank asks rank 0 for work, and does the operations that `claim` gives it, until that is nothing.
  Cost drain(const std::function<std::optional<double>(int rank)>& claim);

 private:
  struct Simulation;
  std::unique_ptr<Simulation> simulation_;
};

}  // namespace torcc::scaling
