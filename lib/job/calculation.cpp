#include "job/calculation.hpp"

#include "core/stopwatch.hpp"
#include "job/report.hpp"
#include "methods/triples.hpp"

namespace torcc {
namespace {

constexpr double seconds_between_triples_lines = 10;

std::unique_ptr<Integrals> open_for(const World& world, const Settings& settings, std::optional<Size> memory) {
  return open_integrals(world, settings.integrals, settings.occupation, memory);
}

JobPlanner planner_for(const World& world, const Results& results, const Integrals& integrals) {
  const auto imported_bytes = static_cast<Size>(world.max(integrals.resident_bytes()));
  return {results.settings, integrals.header(), imported_bytes, *results.resources};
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

class Calculation {
 public:
  Calculation(const World& world, const Log& log, Restart& restart, Results& results)
      : world_(world),
        log_(log),
        restart_(restart),
        results_(results),
        integrals_(open_for(world, settings_, results.resources->memory - results.resources->process_bytes())),
        planner_(planner_for(world, results, *integrals_)),
        engine_(world, planner_.machine(), [&restart] { return restart.should_stop(); }) {}

  void run() {
    const Hamiltonian hamiltonian = prepare();
    const Amplitudes amplitudes(hamiltonian.spaces, "t", "T");
    if (needs_mp2()) solve_mp2(hamiltonian, amplitudes);
    if (needs_ccsd()) {
      solve_ccsd(hamiltonian, amplitudes);
    } else if (needs_triples(hamiltonian.spaces)) {
      restart_.read_amplitudes(engine_, hamiltonian, amplitudes);
    }
    if (needs_triples(hamiltonian.spaces)) solve_triples(hamiltonian, amplitudes);
  }

  /// Copies what has been found to the results, also after an Error.
  void collect() {
    end_stage();
    results_.profile = engine_.profile();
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

  /// Plans the job in `spaces`, or its loading alone if that is null.
  void plan_or_refuse(const Spaces* spaces) {
    const JobPlan& plan = results_.plan.emplace(spaces != nullptr ? planner_.plan(*spaces) : planner_.plan_loading());
    if (plan.fits()) return;
    log_plan(log_, plan, *results_.resources);
    results_.fewest_nodes = planner_.fewest_nodes(plan, spaces);
    planner_.refuse(plan, results_.fewest_nodes);
  }

  /// Finds the orbitals and the plan, and loads the Hamiltonian unless nothing is left to do.
  Hamiltonian prepare() {
    const Outline& outline = planner_.outline();
    // How many natural orbitals are kept is not known before they are made.
    plan_or_refuse(settings_.orbitals.fno_threshold > 0 ? nullptr : &outline.spaces);
    begin_stage(loading_stage);
    Loader loader(world_, engine_, *integrals_, settings_.orbitals);
    restart_.open(loader.fingerprint());
    if (settings_.method != Method::mp2) results_.resumed_iterations = static_cast<int>(done_.history.size());
    if (!done_.orbitals) restart_.stop_if_due();
    orbitals_ = done_.orbitals ? *done_.orbitals : loader.make_orbitals();

    const Spaces spaces = loader.spaces(*orbitals_);
    results_.problem = facts_of(integrals_->header(), *orbitals_, spaces);
    log_problem(log_, integrals_->header(), loader.describe(*orbitals_));
    if (!needs_mp2() && !needs_ccsd() && !needs_triples(spaces)) {
      log_("\nThe checkpoint holds all that is asked for.");
      return Hamiltonian(spaces);
    }
    plan_or_refuse(&spaces);
    log_plan(log_, *results_.plan, *results_.resources);
    restart_.stop_if_due();
    results_.stages.back().predicted_flops = results_.plan->find(loading_stage)->work.flops;
    return loader.load(*orbitals_);
  }

  void solve_mp2(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes) {
    restart_.stop_if_due();
    begin_stage(mp2_stage);
    const Mp2 mp2(hamiltonian, amplitudes);
    engine_.enter(mp2.stage());
    const CorrelationEnergy energy = mp2.solve(engine_);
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
    const Verdict verdict = restart_.solve_ccsd(engine_, hamiltonian, amplitudes, ccsd, [&](const auto& history) {
      if (executed.empty()) log_iteration_heading(log_);
      log_iteration(log_, history, solver);
      executed.push_back(history.back().precision);
      const int extra_energies = (results_.resumed_iterations == 0) + (judge(history, solver) == Verdict::converged);
      results_.stages.back().predicted_flops =
          ccsd_work(*results_.plan->find(ccsd_stage), executed, extra_energies).flops;
    });
    if (verdict != Verdict::converged) explain(verdict, done_.history, solver);
    log_("  Converged: the CCSD correlation energy is {:.10f} Eh.", with_dropped_orbitals(done_.ccsd->energy).total());
  }

  void solve_triples(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes) {
    begin_stage(triples_stage);
    log_("\n(T)");
    TripleRun run(engine_, world_, planner_.machine(), triples_correction(hamiltonian, amplitudes),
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
    restart_.solve_triples(run, [&] {
      take_status();
      if (run.status().finished || run.status().seconds < logged + seconds_between_triples_lines) return;
      logged = run.status().seconds;
      log_triples(log_, run.status());
    });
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
    const double flops = engine_.flops();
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
  std::unique_ptr<Integrals> integrals_;
  JobPlanner planner_;
  BlockEngine engine_;
  std::optional<Orbitals> orbitals_;
};

}  // namespace

void calculate(const World& world, const Log& log, Restart& restart, Results& results) {
  Calculation calculation(world, log, restart, results);
  try {
    calculation.run();
  } catch (const Error&) {
    calculation.collect();
    throw;
  }
  calculation.collect();
}

void predict(const World& world, const Log& log, Results& results) {
  const std::unique_ptr<Integrals> integrals = open_for(world, results.settings, std::nullopt);
  const JobPlanner planner = planner_for(world, results, *integrals);
  const Outline& outline = planner.outline();
  results.problem = facts_of(integrals->header(), outline.orbitals, outline.spaces);
  log_problem(log, integrals->header(), outline.description);
  const JobPlan& plan = results.plan.emplace(planner.plan(outline.spaces));
  log_plan(log, plan, *results.resources);
  if (results.settings.orbitals.fno_threshold > 0) log("  These are upper bounds: they keep every natural orbital.");
  results.fewest_nodes = planner.fewest_nodes(plan, &outline.spaces);
  if (!plan.fits()) planner.refuse(plan, results.fewest_nodes);
  log("  The fewest such nodes that it fits on: {}.", *results.fewest_nodes);
}

}  // namespace torcc
