#pragma once

#include <map>
#include <string>
#include <vector>

#include "plan/machine.hpp"

namespace torcc {

struct KeptPanels;
struct ProgramPlan;

/// A disk's blocks pass through one buffer, and a device does its own threading.
inline bool has_tasks(const Machine& machine) {
  return machine.backend == Backend::threads && machine.threads > 1 && !machine.disk && machine.device_bytes == 0;
}

/// What the threads back end has chosen for the product lines of a stage.
struct ThreadChoices {
  Size workspace_bytes = 0;
  Size other_bytes = 0;  ///< The tables of the plans, and the buffers of the BLAS.
  int products = 0, as_tasks = 0;
  std::map<Technique, int> reductions;  ///< The lines that use each.
  /// The lines whose best plan did not fit, and the further memory in which all would.
  int held_back = 0;
  Size missing_bytes = 0;

  /// Whether every run gives the same bits.
  [[nodiscard]] bool is_repeatable() const;
  /// For the log.
  [[nodiscard]] std::vector<std::string> sentences() const;
};

/// Gives a ThreadPlan to each product that the model finds faster as tasks than with all threads in every step. Blocks
/// that several tasks add to are replicated, unless the machine names a technique or memory is short. The stage has
/// `spare_bytes` beyond its workspace, of which `kept` has the first claim.
ThreadChoices share_among_threads(std::vector<ProgramPlan>& programs, const Machine& machine, bool mixed,
                                  Size workspace_bytes, Size spare_bytes, const KeptPanels& kept);

}  // namespace torcc
