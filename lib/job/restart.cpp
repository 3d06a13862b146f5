#include "job/restart.hpp"

#include <atomic>
#include <csignal>

#include "core/process.hpp"
#include "core/stopwatch.hpp"
#include "core/units.hpp"
#include "job/checkpoint.hpp"
#include "job/deadline.hpp"
#include "job/guess.hpp"
#include "job/save_schedule.hpp"
#include "job/signals.hpp"

namespace torcc {
namespace {

const char* signal_name(int signal) { return signal == SIGUSR1 ? "SIGUSR1" : signal == SIGTERM ? "SIGTERM" : "SIGINT"; }

/// A DIIS entry is two vectors in single precision, so as large as the amplitudes.
Size saved_bytes(const Spaces& spaces, Size diis_entries) {
  return 8 * PairLayout(spaces).length() * (1 + diis_entries);
}

}  // namespace

/// Every decision is the same on all ranks: clocks and signals reach it only through a reduction.
struct Restart::State {
  World world;
  Log log;
  Settings settings;
  SaveSchedule schedule{settings.checkpoint_interval};
  Progress progress;
  CheckpointCosts costs;
  std::optional<Checkpoint> checkpoint;
  bool unsaved = false;                ///< Whether `progress` is ahead of the checkpoint.
  std::optional<LiveAmplitudes> owed;  ///< Converged amplitudes whose save failed; (T) cannot be saved without them.
  bool disk_has_amplitudes = false;
  std::string save_failure;            ///< Of the last save.
  double reserve = 0;                  ///< Seconds kept for the save at a stop.
  std::atomic<bool> advanced = false;  ///< Whether this run has saved anything new.
  std::atomic<const Checkpoint*> claimed = nullptr;
  std::optional<Deadline> deadline;  ///< Last, because its thread uses the others.

  [[nodiscard]] double now() const { return world.max(process_seconds()); }
  [[nodiscard]] double seconds_left() const { return world.min(deadline->seconds_left()); }
  [[nodiscard]] bool should_stop() const { return caught_signal() != 0 || deadline->seconds_left() <= reserve; }

  [[nodiscard]] Error out_of_time(double seconds) const;
  [[noreturn]] void stop() const;

  template <class Write>
  bool save(const std::string& what, bool has_amplitudes, Write write);
  bool save_ccsd(LiveAmplitudes live);
  void save_triples(const TripleRun& run);
  void restore(const LiveAmplitudes& live, Diis* diis);
  void require_disk_space(const Spaces& spaces, Size diis_entries) const;
  void keep_time_for(Size bytes);
  void judge_guess(const LiveAmplitudes& live, Ccsd& ccsd) const;
  void iterate(LiveAmplitudes live, Ccsd& ccsd, bool guessed,
               const std::function<void(const std::vector<Iteration>&)>& after_iteration);
};

/// Not a stop if resubmitting would be in vain, so that job scripts do not loop.
Error Restart::State::out_of_time(double seconds) const {
  const std::string walltime = format_duration(seconds);
  if (!settings.checkpoint) {
    return {Status::bad_input, fmt::format("the walltime of {} is too short for this job with checkpoint = off; raise "
                                           "walltime, or turn checkpoints on",
                                           walltime)};
  }
  if (advanced) {
    return {Status::stopped,
            fmt::format("stopped before the walltime of {} ran out; submit the same job again to carry on", walltime)};
  }
  return {Status::bad_input, fmt::format("the walltime of {} is too short to make progress: it must cover the set-up, "
                                         "one iteration or (T) task, and a checkpoint; raise walltime, or add ranks",
                                         walltime)};
}

void Restart::State::stop() const {
  const auto signal = static_cast<int>(world.max(caught_signal()));
  if (unsaved && !save_failure.empty()) {
    fail(Status::failed, "stopped, but the latest progress is not saved: {}. Any earlier checkpoint is whole",
         save_failure);
  }
  if (signal == 0) throw out_of_time(*deadline->walltime());
  fail(Status::stopped, "stopped by {}; {}", signal_name(signal),
       settings.checkpoint ? "submit the same job again to carry on" : "nothing is saved, because checkpoint = off");
}

/// A failure does not end the job, which may yet finish, or find space later.
template <class Write>
bool Restart::State::save(const std::string& what, bool has_amplitudes, Write write) {
  const Stopwatch watch;
  Size bytes = 0;
  try {
    bytes = write();
    save_failure.clear();
    unsaved = false;
    advanced = true;
  } catch (const Error& error) {
    save_failure = error.what();
  }
  const double seconds = world.max(watch.seconds());
  schedule.record(now(), seconds, bytes, has_amplitudes);
  costs.write_seconds += seconds;
  if (!save_failure.empty()) {
    log("Warning: no checkpoint of {}: {}. Any earlier one is whole, and the job goes on.", what, save_failure);
    return false;
  }
  ++costs.writes;
  costs.bytes_written += bytes;
  log("Checkpoint: saved {} ({}, {:.3f} s)", what, format_bytes(bytes), seconds);
  return true;
}

/// Leaves out the oldest DIIS entries where time or space is short.
bool Restart::State::save_ccsd(LiveAmplitudes live) {
  if (!checkpoint) return true;
  const double left = seconds_left();
  // The next save is written beside this one, and needs the room unless this one frees it.
  const Size space = checkpoint->free_bytes() - (disk_has_amplitudes ? 0 : saved_bytes(live.spaces, 0));
  const auto fits = [&](Size bytes) { return bytes < space && schedule.cost(bytes) < left; };
  while (!live.diis.empty() && !fits(saved_bytes(live.spaces, std::ssize(live.diis))))
    live.diis.erase(live.diis.begin());
  const std::string what = progress.ccsd ? "converged CCSD" : fmt::format("iteration {}", progress.history.size());
  const auto write = [&] { return checkpoint->save(progress, &live); };
  bool saved = save(what, true, write);
  if (!saved && !live.diis.empty()) {
    live.diis.clear();  // A quota does not show in the free space.
    saved = save(what + " without its DIIS space", true, write);
  }
  disk_has_amplitudes = disk_has_amplitudes || saved;
  return saved;
}

void Restart::State::save_triples(const TripleRun& run) {
  if (!checkpoint || (owed && !save_ccsd(*owed))) return;
  owed.reset();
  save(fmt::format("(T) at {:.1f}%", 100 * run.status().fraction), false,
       [&] { return checkpoint->save_triples(progress); });
}

void Restart::State::restore(const LiveAmplitudes& live, Diis* diis) {
  const Stopwatch watch;
  checkpoint->restore(live, diis);
  costs.read_seconds += world.max(watch.seconds());
}

void Restart::State::require_disk_space(const Spaces& spaces, Size diis_entries) const {
  const Size space = checkpoint->free_bytes(), least = 2 * saved_bytes(spaces, 0);
  const Size ample = (disk_has_amplitudes ? 1 : 2) * saved_bytes(spaces, diis_entries);
  if (space < least && progress.history.empty()) {
    fail(Status::does_not_fit,
         "the disk of checkpoint {} has {} free, but two sets of amplitudes need {}; free {} for whole checkpoints, or "
         "set "
         "checkpoint to another disk or to off",
         checkpoint->path().string(), format_bytes(space), format_bytes(least), format_bytes(ample));
  }
  if (space >= ample) return;
  log("Warning: the checkpoint's disk has {} free, and whole checkpoints need {}; they will hold less of the DIIS "
      "space.",
      format_bytes(space), format_bytes(ample));
}

void Restart::State::keep_time_for(Size bytes) { reserve = checkpoint ? schedule.reserve(bytes, seconds_left()) : 0; }

/// The first step measures how far the guess is from the solution.
void Restart::State::judge_guess(const LiveAmplitudes& live, Ccsd& ccsd) const {
  const double step = ccsd.history().front().step_norm, from_mp2 = progress.mp2_step_norm;
  log("Guess: its first step is {:.1e}, against {:.1e} from MP2 in the job that it came from{}", step, from_mp2,
      step < from_mp2 ? "" : ", so it is no better than MP2");
  if (step < 2 * from_mp2) return;  // Within that, going back would cost more iterations than it saves.
  log("Guess: dropped. The next iteration makes the MP2 amplitudes again.");
  const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(live.spaces);
  const Program eq("zero");
  eq(live.amplitudes.singles(i, a)) = 0 * live.amplitudes.singles(i, a);
  eq(live.amplitudes.doubles(i, a, j, b)) = 0 * live.amplitudes.doubles(i, a, j, b);
  live.engine.run(eq, Precision::fp64);
  ccsd.diis().restore(0);
  ccsd.history().clear();
}

/// Until the solver has a verdict.
void Restart::State::iterate(LiveAmplitudes live, Ccsd& ccsd, bool guessed,
                             const std::function<void(const std::vector<Iteration>&)>& after_iteration) {
  const auto save_and_stop = [&] {
    if (unsaved && !progress.history.empty()) save_ccsd(live);
    stop();
  };
  double next_seconds = 0;  // Unknown at first, because a run's first iteration also assembles integrals.
  for (int count = 0; judge(ccsd.history(), settings.ccsd) == Verdict::iterating; ++count) {
    keep_time_for(saved_bytes(live.spaces, count == 0 ? 0 : std::ssize(live.diis)));
    if (world.any(should_stop()) || next_seconds + reserve > seconds_left()) save_and_stop();
    const Stopwatch watch;
    try {
      ccsd.iterate(live.engine);
    } catch (const Error& error) {
      if (error.status() == Status::stopped) save_and_stop();
      throw;
    }
    if (count > 0) next_seconds = world.max(watch.seconds());
    after_iteration(ccsd.history());
    if (count == 0 && guessed) judge_guess(live, ccsd);
    progress.history = ccsd.history();
    if (progress.mp2_step_norm == 0 && !progress.history.empty())
      progress.mp2_step_norm = progress.history.front().step_norm;
    progress.ccsd.reset();
    progress.triples.clear();
    live.diis = ccsd.diis().entries();
    unsaved = !progress.history.empty();
    if (!unsaved || judge(ccsd.history(), settings.ccsd) != Verdict::iterating) continue;

    const Size bytes = saved_bytes(live.spaces, std::ssize(live.diis));
    const bool needs_timing =
        !schedule.timed() && save_failure.empty() && schedule.cost(bytes) > std::min(10.0, seconds_left() / 10);
    if (needs_timing || schedule.is_due(now(), next_seconds, bytes, saved_bytes(live.spaces, 0))) save_ccsd(live);
  }
}

Restart::Restart(const World& world, const Log& log, const Settings& settings,
                 std::function<void(const Error&)> last_words)
    : state_(new State{world, log, settings}) {
  catch_stop_signals();  // MPI_Init has taken SIGUSR1 over, and MPICH's handler hangs a job that has no launcher.
  State& state = *state_;
  state.deadline.emplace(world, log, settings.walltime, [&state, last_words = std::move(last_words)](double walltime) {
    const Error error = state.out_of_time(walltime);
    last_words(error);
    if (const Checkpoint* checkpoint = state.claimed) checkpoint->release();
    return error.status();
  });
  if (settings.checkpoint) {
    const auto while_waiting = [&] {
      if (!state.should_stop()) return;
      throw CheckpointInUse(
          {Status::stopped, "stopped while waiting for the checkpoint's last owner; submit the same job again"});
    };
    state.claimed = &state.checkpoint.emplace(world, log, *settings.checkpoint, while_waiting);
    if (state.deadline->walltime()) state.schedule.suppose(state.checkpoint->probe_seconds_per_byte());
  }
  const bool may_resume = state.checkpoint && exists_on_root(world, state.checkpoint->path());
  if (settings.guess && !may_resume && !exists_on_root(world, *settings.guess)) {
    fail(Status::bad_input, "guess {} does not exist; name another job's checkpoint, or remove the key",
         settings.guess->string());
  }
}

Restart::~Restart() = default;

bool Restart::should_stop() const { return state_->should_stop(); }

void Restart::stop_if_due() const {
  if (state_->world.any(should_stop())) state_->stop();
}

void Restart::open(const Fingerprint& fingerprint) {
  State& state = *state_;
  state.progress = {fingerprint};
  if (!state.checkpoint) return;
  const Stopwatch watch;
  state.progress = state.checkpoint->open(fingerprint);
  state.costs.read_seconds += state.world.max(watch.seconds());
  if (!state.progress.mp2) return;
  const std::size_t iterations = state.progress.history.size();
  state.disk_has_amplitudes = iterations > 0;
  state.log("Checkpoint: resuming from {}, which has the orbitals, MP2{}{}", state.checkpoint->path().string(),
            iterations > 0 ? fmt::format(", {} CCSD iterations", iterations) : "",
            state.progress.triples.empty() ? "" : ", progress in (T)");
}

const Progress& Restart::progress() const { return state_->progress; }

bool Restart::has_converged() const {
  return state_->progress.ccsd && judge(state_->progress.history, state_->settings.ccsd) == Verdict::converged;
}

void Restart::finish_mp2(const Orbitals& orbitals, const CorrelationEnergy& energy) {
  State& state = *state_;
  if (state.progress.mp2) return;
  state.progress.orbitals = orbitals;
  state.progress.mp2 = energy;
  state.unsaved = true;
  if (!state.checkpoint) return;
  state.save("the orbitals and MP2", false, [&] { return state.checkpoint->save(state.progress, nullptr); });
}

Verdict Restart::solve_ccsd(Engine& engine, const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, Ccsd& ccsd,
                            const std::function<void(const std::vector<Iteration>&)>& after_iteration) {
  State& state = *state_;
  Progress& progress = state.progress;
  LiveAmplitudes live{engine, hamiltonian.spaces, amplitudes};
  if (state.checkpoint) state.require_disk_space(live.spaces, ccsd.diis().most_entries());

  std::optional<double> guess;
  if (progress.history.empty() && state.settings.guess) {
    guess = apply_guess(state.world, state.log, *state.settings.guess, hamiltonian, *progress.orbitals, live);
    progress.mp2_step_norm = guess.value_or(0);
  }
  engine.enter(with_checkpoint_buffers(ccsd.stage(), live.spaces));
  if (!progress.history.empty()) state.restore(live, &ccsd.diis());
  ccsd.history() = progress.history;
  state.iterate(live, ccsd, guess.has_value(), after_iteration);

  const Verdict verdict = judge(progress.history, state.settings.ccsd);
  if (verdict == Verdict::converged) {
    progress.ccsd = {ccsd.energy(engine), diagnose(engine, live.spaces, amplitudes)};
    state.unsaved = true;
    if (!state.save_ccsd(live)) state.owed.emplace(LiveAmplitudes{engine, live.spaces, amplitudes});
  } else if (verdict == Verdict::diverged) {
    if (state.checkpoint) state.checkpoint->abandon_amplitudes();
  } else if (state.unsaved) {
    live.diis = ccsd.diis().entries();
    state.save_ccsd(live);
  }
  state.keep_time_for(0);
  return verdict;
}

void Restart::read_amplitudes(Engine& engine, const Hamiltonian& hamiltonian, const Amplitudes& amplitudes) {
  const Stage stage{"restart", {hamiltonian.factors, hamiltonian.fock, amplitudes.singles, amplitudes.doubles}};
  engine.enter(with_checkpoint_buffers(stage, hamiltonian.spaces));
  state_->restore({engine, hamiltonian.spaces, amplitudes}, nullptr);
}

void Restart::solve_triples(TripleRun& run, const std::function<void()>& after_slice) {
  State& state = *state_;
  if (!state.progress.triples.empty() && run.status().resumed_fraction == 0) state.checkpoint->abandon_triples();
  const Stopwatch watch;
  while (!run.status().finished) {
    state.keep_time_for(0);
    // Slices grow, because at the end of each the ranks wait for the last task.
    const double slice = std::clamp(state.world.max(watch.seconds()) / 10, 1.0, 300.0);
    const double before = run.status().fraction;
    run.advance(std::clamp(state.settings.checkpoint_interval.value_or(slice), 0.2, slice),
                [&] { return state.should_stop(); });
    after_slice();
    state.progress.triples = run.progress();
    state.unsaved = state.unsaved || run.status().fraction > before || run.status().finished;
    const bool stopping = !run.status().finished && state.world.any(state.should_stop());
    if (state.unsaved && (stopping || run.status().finished || state.schedule.is_due(state.now(), slice, 0, 0))) {
      state.save_triples(run);
    }
    if (stopping) state.stop();
  }
}

const CheckpointCosts& Restart::costs() const { return state_->costs; }

Stage with_checkpoint_buffers(Stage stage, const Spaces& spaces) {
  stage.own_bytes += PairTransfer::bytes(spaces);
  return stage;
}

}  // namespace torcc
