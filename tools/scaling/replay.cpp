#include "scaling/replay.hpp"

#include <map>

#include "core/error.hpp"
#include "methods/ccsd.hpp"
#include "methods/triples.hpp"
#include "plan/estimate.hpp"
#include "plan/gathering.hpp"
#include "plan/stage_trace.hpp"
#include "plan/tiling.hpp"
#include "plan/triple_trace.hpp"

namespace torcc::scaling {
namespace {

/// Stands in for the engine, so that the solver itself says which programs make an iteration.
class TracingEngine : public Engine {
 public:
  explicit TracingEngine(Machine machine) : machine_(std::move(machine)) {}

  /// Until this is set, programs are only rehearsed.
  std::function<void(const std::string& text, const Transfers&)> on_line;

  void enter(const Stage& stage) override { trace_.emplace(stage, machine_); }
  void run(const Program& program, Precision /*precision*/) override {
    if (!on_line) return trace_->rehearse(program);
    for (std::size_t line = 0; line < program.lines().size(); ++line) {
      on_line(program.name() + ": " + program.lines()[line].text(), trace_->run(program, line));
    }
  }
  double flops() override { return 0; }
  // An iteration uses none of these.
  void read(const Tensor&, const Box&, std::span<double>) override { TORCC_ASSERT(false); }
  void write(const Tensor&, const Box&, std::span<const double>) override { TORCC_ASSERT(false); }
  void synchronize() override { TORCC_ASSERT(false); }
  std::vector<Element> largest(const Tensor&, int) override { return {}; }

 private:
  Machine machine_;
  std::optional<StageTrace> trace_;
};

Machine machine_of(const Scenario& scenario) {
  Machine machine{scenario.torus.size(), 1, scenario.node_bytes};
  machine.placement =
      std::make_shared<Placement>(Placement::filled(scenario.torus, machine.ranks, 1, scenario.network));
  machine.threads = std::max(1, static_cast<int>(scenario.node_flops / machine.rates.flops));
  machine.rates.flops = scenario.node_flops / machine.threads;
  machine.rates.link_bytes_per_second = scenario.network.bandwidth;
  machine.rates.link_latency = scenario.network.latency;
  return machine;
}

class Study {
 public:
  explicit Study(const Scenario& scenario)
      : fidelity_(scenario.fidelity),
        machine_(machine_of(scenario)),
        hamiltonian_(tile_spaces({{scenario.occupied}}, {{scenario.virtuals}}, {{scenario.auxiliary}}, machine_.ranks)),
        amplitudes_(hamiltonian_.spaces, "t", "T") {
    const Placement& placement = *machine_.placement;
    if (fidelity_) torus_.emplace(scenario.seed ? placement.shuffled(*scenario.seed) : placement, scenario.node_flops);
  }

  Outcome ccsd() {
    const CcsdSettings settings{.mixed = false};
    Ccsd solver(hamiltonian_, amplitudes_, settings);
    const StageEstimate planned = estimate(solver.stage(), machine_);
    Outcome outcome{planned.fits, planned.floor_bytes, planned.planned_bytes};
    for (const ProgramEstimate& program : planned.programs) {
      if (program.name == "integrals" || program.name == "energy") continue;  // Not in every iteration.
      outcome.flops += program.fp64.flops;
      outcome.remote_bytes += program.fp64.remote_bytes;
      outcome.seconds = outcome.seconds.value_or(0) + program.fp64.seconds;
    }
    if (!torus_ || !outcome.fits) return outcome;

    // The first iteration fills the stored panels, the replicas and the DIIS space.
    TracingEngine engine(machine_);
    engine.enter(solver.stage());
    solver.diis().restore(settings.diis_size);
    solver.iterate(engine);
    engine.on_line = [&](const std::string& text, const Transfers& transfers) {
      outcome.lines.push_back({text, torus_->replay(transfers, *fidelity_)});
    };
    solver.iterate(engine);
    return outcome;
  }

  Outcome triples() {
    const triple::Form form(triples_correction(hamiltonian_, amplitudes_));
    const TripleSettings settings{.mixed = false, .threads = machine_.threads};
    const TripleEstimate planned = estimate(form.sum(), settings, machine_);
    Outcome outcome{planned.fits, planned.floor_bytes, planned.planned_bytes, planned.flops, planned.remote_bytes};
    const triple::MemoryPlan memory(form, settings, machine_);
    // Without its own copy of the inputs a rank makes millions of gets, which are too many to replay.
    if (!torus_ || !outcome.fits || (machine_.has_nodes() && memory.stage.gathered.empty())) return outcome;
    Distributions distributions(machine_);
    const Transfers gathering =
        Gathering(memory.stage.gathered, distributions, machine_).transfers(*machine_.placement);
    outcome.lines.push_back({"gathering", torus_->replay(gathering, *fidelity_)});
    if (fidelity_->samples > 0) outcome.lines.push_back({"tasks", drain(form, memory.fp64)});
    return outcome;
  }

 private:
  /// Every task is charged. The caches of some ranks are followed, and each of the others assembles as much for each
  /// operation of its products as the last of those to claim a range.
  Cost drain(const triple::Form& form, const triple::Buffers& buffers) {
    const std::vector<Range> ranges = triple::claimable_ranges({{0, form.grid().task_count()}}, machine_.ranks);
    constexpr int ranks_for_each_followed = 16;
    std::map<int, triple::CacheTrace> caches;
    std::size_t next = 0;
    double assembly_share = 0;
    return torus_->drain([&](int rank) -> std::optional<double> {
      if (next == ranges.size()) return std::nullopt;
      const Range tasks = ranges[next++];
      const double flops = triple::product_flops(form, tasks);
      if (rank % ranks_for_each_followed == 0 && flops > 0) {
        assembly_share = caches.try_emplace(rank, form, buffers).first->second.assembly_flops(tasks) / flops;
      }
      return flops * (1 + assembly_share);
    });
  }

  std::optional<Fidelity> fidelity_;
  Machine machine_;
  Hamiltonian hamiltonian_;
  Amplitudes amplitudes_;
  std::optional<SimulatedTorus> torus_;
};

}  // namespace

Outcomes replay(const Scenario& scenario) {
  Study study(scenario);
  return {study.ccsd(), scenario.with_triples ? std::optional(study.triples()) : std::nullopt};
}

}  // namespace torcc::scaling
