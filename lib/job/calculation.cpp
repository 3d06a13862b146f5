#include "job/calculation.hpp"

#include <algorithm>

#include "core/stopwatch.hpp"
#include "job/checkpoint.hpp"
#include "job/job_planner.hpp"
#include "job/report.hpp"
#include "methods/triples.hpp"

namespace torcc {
namespace {

constexpr double seconds_between_triples_lines = 10;

bool same_segments(const Spaces& one, const Spaces& other) {
  return std::ranges::all_of(
      std::array{&Spaces::occupied, &Spaces::virtuals, &Spaces::auxiliary},
      [&](Space Spaces::*space) { return (one.*space).segments() == (other.*space).segments(); });
}

[[noreturn]] void explain(Verdict verdict, const std::vector<Iteration>& history, const CcsdSettings& settings) {
  if (verdict == Verdict::diverged) {
    fail(Status::not_converged,
         "CCSD did not converge: it diverged, with a residual of {:.1e} after {} iterations. Try a level-shift of "
         "{:g}, and check that the reference is a stable one with a gap",
         history.back().step_norm, history.size(), settings.level_shift + 0.5);
  }
  fail(
      Status::not_converged,
      "CCSD did not converge in {} iterations: the residual is {:.1e} and the energy still changes by {:.1e} Eh. Raise "
      "max-iterations and run the job again; if the residual has stopped falling, try a level-shift",
      history.size(), history.back().step_norm, history.back().energy_change);
}

/// A quota does not show in the free space, so the room is found by trying. Returns `bytes` if they are now reserved.
Size reserve_up_to(BlockEngine& engine, Size bytes) {
  Range unsure{0, bytes};
  for (Size trial = bytes; unsure.size() > bytes / 64; trial = unsure.begin + (unsure.size() + 1) / 2) {
    try {
      engine.reserve_disk(trial);
      unsure.begin = trial;
    } catch (const Error&) {
      unsure.end = trial;
    }
  }
  return unsure.begin;
}

class Calculation {
 public:
  Calculation(const World& world, const Log& log, Restart& restart, Results& results, Trial trial)
      : world_(world),
        log_(log),
        restart_(restart),
        results_(results),
        triples_seconds_(trial.triples_seconds),
        integrals_(trial.integrals ? std::move(trial.integrals)
                                   : open_integrals(world, settings_.integrals, settings_.occupation,
                                                    results.resources->spare_bytes())),
        planner_(settings_, integrals_->header(), static_cast<Size>(world.max(integrals_->resident_bytes())),
                 *results.resources) {}

  void run() {
    const Hamiltonian hamiltonian = prepare();
    const Amplitudes amplitudes(hamiltonian.spaces, "t", "T");
    if (needs_mp2()) solve_mp2(hamiltonian, amplitudes);
    if (needs_ccsd()) {
      solve_ccsd(hamiltonian, amplitudes);
    } else if (needs_triples(hamiltonian.spaces)) {
      restart_.read_amplitudes(*engine_, hamiltonian, amplitudes);
    }
    if (needs_triples(hamiltonian.spaces)) solve_triples(hamiltonian, amplitudes);
  }

  /// Copies what has been found to the results, also after an Error.
  void collect() {
    end_stage();
    if (engine_) results_.profile = engine_->profile();
    if (!orbitals_ || !done_.mp2) return;
    results_.mp2 = orbitals_->full_mp2.value_or(*done_.mp2);
    if (orbitals_->full_mp2) results_.natural_orbital_correction = results_.mp2->total() - done_.mp2->total();
    if (settings_.method == Method::mp2) return;
    results_.history = done_.history;
    if (!restart_.has_converged()) return;
    results_.ccsd = with_dropped_orbitals(done_.ccsd->energy);
    results_.diagnostics = name_orbitals(done_.ccsd->diagnostics, *orbitals_);
  }

 private:
  [[nodiscard]] bool needs_ccsd() const { return settings_.method != Method::mp2 && !restart_.has_converged(); }
  /// MP2's amplitudes are not saved, so it runs again where CCSD starts from them.
  [[nodiscard]] bool needs_mp2() const { return !done_.mp2 || (needs_ccsd() && done_.history.empty()); }

  /// If the checkpoint has the finished correction, it goes to the results.
  bool needs_triples(const Spaces& spaces) {
    if (settings_.method != Method::ccsd_t) return false;
    results_.triples =
        finished_triples(unbound_triples(spaces), triple_settings(settings_, *results_.resources), done_.triples);
    return !results_.triples;
  }

  void adopt(JobPlan plan, const Spaces& spaces) {
    results_.plan = std::move(plan);
    if (results_.plan->fits()) return;
    log_plan(log_, *results_.plan, *results_.resources);
    results_.fewest_nodes = planner_.fewest_nodes(*results_.plan, spaces);
    planner_.refuse(*results_.plan, results_.fewest_nodes);
  }

  /// The whole job, so that a refusal comes before any work. But how many natural orbitals are kept is not known
  /// before they are made, and a checkpoint may hold the stages that need most.
  [[nodiscard]] JobPlan first_plan() const {
    if (settings_.orbitals.fno_threshold > 0) return planner_.plan_loading();
    JobPlan plan = planner_.plan(planner_.outline().spaces);
    if (plan.fits() && plan.choice.storage == settings_.storage.value_or(Storage::memory)) return plan;
    if (!settings_.checkpoint || !exists_on_root(world_, *settings_.checkpoint)) return plan;
    const JobPlan loading = planner_.plan_loading();
    return loading.fits() ? loading : plan;
  }

  void start_engine() {
    loader_.reset();
    if (engine_) results_.stages.back().flops += engine_->flops();
    engine_.emplace(world_, results_.plan->machine, [this] { return restart_.should_stop(); });
  }

  /// Reserves the plan's disk space, planning again if there is less, and reads the integrals if the engine is new.
  void equip_engine(const std::function<JobPlan()>& plan_again, const Spaces& spaces) {
    if (const Size room = reserve_up_to(*engine_, results_.plan->disk_bytes()); room < results_.plan->disk_bytes()) {
      planner_.limit_disk(room);
      adopt(plan_again(), spaces);
      start_engine();
      engine_->reserve_disk(results_.plan->disk_bytes());
    }
    if (loader_) return;
    OrbitalSettings orbitals = settings_.orbitals;
    orbitals.tile_size = results_.plan->choice.tile_size;
    loader_.emplace(world_, *engine_, *integrals_, orbitals);
  }

  /// Plans again if the spaces or the stages are not those of the first plan.
  void replan(const Spaces& spaces, Wanted wanted) {
    const Choice first = results_.plan->choice;
    const bool was_whole = results_.plan->find(mp2_stage) != nullptr;
    if (was_whole && wanted == Wanted{} && same_segments(spaces, planner_.outline().spaces)) return;
    const auto plan_again = [&] {
      JobPlan plan = planner_.plan(spaces, wanted, was_whole ? std::optional(first) : std::nullopt);
      if (plan.alternatives.empty()) plan.alternatives = results_.plan->alternatives;
      return plan;
    };
    adopt(plan_again(), spaces);
    if (results_.plan->choice != first) start_engine();
    equip_engine(plan_again, spaces);
  }

  /// Finds the orbitals and the plan, and loads the Hamiltonian unless nothing is left to do.
  Hamiltonian prepare() {
    adopt(first_plan(), planner_.outline().spaces);
    begin_stage(loading_stage);
    start_engine();
    equip_engine([this] { return first_plan(); }, planner_.outline().spaces);
    restart_.open(loader_->fingerprint());
    if (settings_.method != Method::mp2) results_.resumed_iterations = static_cast<int>(done_.history.size());
    if (!done_.orbitals) restart_.stop_if_due();
    orbitals_ = done_.orbitals ? *done_.orbitals : loader_->make_orbitals();

    const Spaces spaces = loader_->spaces(*orbitals_);
    results_.problem = facts_of(integrals_->header(), *orbitals_, spaces);
    log_problem(log_, integrals_->header(), loader_->describe(*orbitals_));
    if (!needs_mp2() && !needs_ccsd() && !needs_triples(spaces)) {
      log_("\nThe checkpoint holds all that is asked for.");
      return Hamiltonian(spaces);
    }
    replan(spaces, {.mp2 = needs_mp2(), .ccsd = !restart_.has_converged()});
    log_plan(log_, *results_.plan, *results_.resources);
    restart_.stop_if_due();
    results_.stages.back().predicted_flops = results_.plan->find(loading_stage)->work.flops;
    Hamiltonian hamiltonian = loader_->load(*orbitals_);
    loader_.reset();
    return hamiltonian;
  }

  void solve_mp2(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes) {
    restart_.stop_if_due();
    begin_stage(mp2_stage);
    const Mp2 mp2(hamiltonian, amplitudes, mp2_singles(settings_));
    engine_->enter(mp2.stage());
    const CorrelationEnergy energy = mp2.solve(*engine_);
    results_.stages.back().predicted_flops = results_.plan->find(mp2_stage)->work.flops;
    log_("\nMP2\n  {:4} {:18.10f}", "", energy.total());
    restart_.finish_mp2(*orbitals_, energy);
  }

  void solve_ccsd(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes) {
    begin_stage(ccsd_stage);
    CcsdSettings solver = settings_.ccsd;
    solver.diis_size = results_.plan->diis_size;
    Ccsd ccsd(hamiltonian, amplitudes, solver);
    std::vector<Precision> executed;
    const Verdict verdict = restart_.solve_ccsd(*engine_, hamiltonian, amplitudes, ccsd, [&](const auto& history) {
      if (executed.empty()) log_iteration_heading(log_);
      log_iteration(log_, history, solver);
      executed.push_back(history.back().precision);
      const bool converged = judge(history, solver) == Verdict::converged;
      results_.stages.back().predicted_flops = ccsd_flops(*results_.plan->find(ccsd_stage), executed, converged);
    });
    if (results_.bench && verdict == Verdict::out_of_iterations) return;
    if (verdict != Verdict::converged) explain(verdict, done_.history, solver);
    log_("  Converged: the CCSD correlation energy is {:.10f} Eh.", with_dropped_orbitals(done_.ccsd->energy).total());
  }

  void solve_triples(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes) {
    begin_stage(triples_stage);
    log_("\n(T)");
    TripleRun run(*engine_, world_, results_.plan->machine, triples_correction(hamiltonian, amplitudes),
                  triple_settings(settings_, *results_.resources), done_.triples);
    double logged = 0;
    const auto take_status = [&] {
      const TripleStatus& status = results_.triples.emplace(run.status());
      results_.stages.back().flops = status.flops;
      results_.stages.back().unplanned_flops = status.flops - status.planned_flops;
      results_.stages.back().predicted_flops =
          results_.plan->find(triples_stage)->work.flops * (status.fraction - status.resumed_fraction);
    };
    take_status();
    const auto after_slice = [&] {
      take_status();
      if (run.status().finished || run.status().seconds < logged + seconds_between_triples_lines) return;
      logged = run.status().seconds;
      log_triples(log_, run.status());
    };
    if (results_.bench) {
      run.advance(triples_seconds_);
    } else {
      restart_.solve_triples(run, after_slice);
    }
    take_status();
    log_triples(log_, run.status());
  }

  [[nodiscard]] CorrelationEnergy with_dropped_orbitals(CorrelationEnergy energy) const {
    if (!orbitals_->full_mp2) return energy;
    energy.same_spin += orbitals_->full_mp2->same_spin - done_.mp2->same_spin;
    energy.opposite_spin += orbitals_->full_mp2->opposite_spin - done_.mp2->opposite_spin;
    energy.singles += orbitals_->full_mp2->singles - done_.mp2->singles;
    return energy;
  }

  void begin_stage(const char* name) {
    end_stage();
    results_.stages.push_back({name});
  }

  void end_stage() {
    if (results_.stages.empty()) return;
    const double flops = engine_ ? engine_->flops() : 0;
    results_.stages.back().seconds = std::exchange(stage_clock_, {}).seconds();
    results_.stages.back().flops += flops - std::exchange(flops_before_stage_, flops);
  }

  const World& world_;
  const Log& log_;
  Restart& restart_;
  Results& results_;
  const Settings& settings_ = results_.settings;
  const Progress& done_ = restart_.progress();
  Stopwatch stage_clock_;
  double flops_before_stage_ = 0;
  double triples_seconds_;
  std::unique_ptr<Integrals> integrals_;
  JobPlanner planner_;
  std::optional<BlockEngine> engine_;
  std::optional<Loader> loader_;
  std::optional<Orbitals> orbitals_;
};

}  // namespace

void calculate(const World& world, const Log& log, Restart& restart, Results& results, Trial trial) {
  Calculation calculation(world, log, restart, results, std::move(trial));
  try {
    calculation.run();
  } catch (const Error&) {
    calculation.collect();
    throw;
  }
  calculation.collect();
}

}  // namespace torcc
