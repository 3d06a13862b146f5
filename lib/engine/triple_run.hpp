#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "comm/world.hpp"
#include "plan/triple_plan.hpp"
#include "tensor/engine.hpp"

namespace torcc {

/// Where a triple sum stands, alike on all ranks.
struct TripleStatus {
  bool finished = false;
  double value = 0;           ///< Until it has finished, a partial sum or the last round's estimate.
  double standard_error = 0;  ///< Zero if the sum is exact.
  double fraction = 0;        ///< Of the exact sum's work, that of earlier runs included.
  double resumed_fraction = 0;
  double seconds = 0, flops = 0;  ///< Of this run, set-up included. The engine does not count these operations.
  double planned_flops = 0;       ///< The part of `flops` that the plan counts: all but the assembly of integrals.
  double seconds_left = 0;        ///< At the rate so far, and for this round if it samples; 0 until there is a rate.
  /// Of the products. A mixed run turns to fp64 if an fp64 sample shows that fp32 is not enough.
  Precision precision = Precision::fp64;
};

/// The status of a saved progress, if it needs no more work under these settings. It needs no data and no MPI.
std::optional<TripleStatus> finished_triples(const TripleSum& sum, const TripleSettings& settings,
                                             std::span<const double> progress);

/// Evaluates a TripleSum in slices, between which the caller may log, save the progress or stop. All calls but the
/// const ones are collective, as is destruction.
class TripleRun {
 public:
  /// Enters a stage of its own, which keeps the sum's inputs. `progress` is empty, or what `progress()` gave for the
  /// same inputs, on any layout; it is ignored if the settings have changed so that it is of no use.
  TripleRun(Engine& engine, const World& world, const Machine& machine, const TripleSum& sum,
            const TripleSettings& settings, std::span<const double> progress = {});
  ~TripleRun();

  /// Works for about `seconds` (the root's value), or until `should_stop`, which is polled between tasks on each
  /// rank and must not communicate, is true on any. Tasks under way are finished, so nothing is lost.
  const TripleStatus& advance(double seconds, const std::function<bool()>& should_stop = {});

  [[nodiscard]] const TripleStatus& status() const;
  /// All that a restart needs, alike on all ranks: a few hundred numbers at most, and two for each rank.
  [[nodiscard]] std::vector<double> progress() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace torcc
