#pragma once

#include <functional>
#include <memory>

#include "comm/world.hpp"
#include "core/log.hpp"
#include "engine/triple_run.hpp"
#include "job/owner.hpp"
#include "job/progress.hpp"
#include "job/settings.hpp"

namespace torcc {

/// What checkpoints have cost this process group.
struct CheckpointCosts {
  int writes = 0;
  double write_seconds = 0, read_seconds = 0;
  Size bytes_written = 0;
};

/// Carries a job over stops and kills: it owns the checkpoint, watches the wall time and signals, and runs the two long
/// loops so that they save and stop in time. It serves with `checkpoint = off` too. Calls are collective unless they
/// say otherwise, and a stop is an Error with Status::stopped, thrown once the checkpoint is written.
class Restart {
 public:
  /// `last_words` is called on the root, from another thread, if the wall time runs out in work that cannot be
  /// interrupted. It should report the Error, after which the job is aborted with its status. Throws
  /// CheckpointInUse on all ranks if a live job has the checkpoint, or if this one is stopped before it can tell.
  Restart(const World& world, const Log& log, const Settings& settings, std::function<void(const Error&)> last_words);
  ~Restart();

  /// Not collective. For BlockEngine.
  [[nodiscard]] bool should_stop() const;
  /// To be called between the steps of the set-up.
  void stop_if_due() const;

  /// Takes up the checkpoint if it is whole and of this problem, and otherwise renames it aside.
  void open(const Fingerprint& fingerprint);
  /// Not collective. What has been done, by this run or by earlier ones.
  [[nodiscard]] const Progress& progress() const;
  /// Not collective. Whether CCSD is finished to this job's tolerances.
  [[nodiscard]] bool has_converged() const;

  void finish_mp2(const Orbitals& orbitals, const CorrelationEnergy& energy);
  /// Enters the solver's stage and iterates, from the checkpoint if `progress().history` has entries, and otherwise
  /// from the guess or from the MP2 amplitudes, which `amplitudes` must then hold.
  Verdict solve_ccsd(Engine& engine, const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, Ccsd& ccsd,
                     const std::function<void(const std::vector<Iteration>&)>& after_iteration);
  /// For a CCSD that an earlier run finished: enters a stage that holds the Hamiltonian and the amplitudes, and reads
  /// those.
  void read_amplitudes(Engine& engine, const Hamiltonian& hamiltonian, const Amplitudes& amplitudes);
  /// Finishes a run that was made from `progress().triples`.
  void solve_triples(TripleRun& run, const std::function<void()>& after_slice);

  [[nodiscard]] const CheckpointCosts& costs() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The solver's stage with the buffers for checkpoints, as `solve_ccsd` enters it.
Stage with_checkpoint_buffers(Stage stage, const Spaces& spaces);

}  // namespace torcc
