#include "job/job_plan.hpp"

#include <algorithm>
#include <array>

#include "core/units.hpp"
#include "job/restart.hpp"
#include "methods/triples.hpp"
#include "plan/tiling.hpp"

namespace torcc {
namespace {

/// How many more iterations a shorter DIIS history takes, longest first.
struct DiisChoice {
  int size;
  double slowdown;
};
constexpr std::array<DiisChoice, 4> diis_choices{{{8, 1}, {6, 1.04}, {4, 1.15}, {3, 1.3}}};

constexpr double share_of_gemm_rate = 0.7, network_bytes_per_second = 10e9;
constexpr int most_nodes = 1 << 16;

void add(Work& total, const Work& more) {
  total.flops += more.flops;
  total.remote_bytes += more.remote_bytes;
}

Work iteration_work(const PlannedStage& stage, Precision precision) {
  Work work;
  for (const ProgramEstimate& program : stage.programs) {
    if (program.name != "integrals") add(work, precision == Precision::fp32 ? program.fp32 : program.fp64);
  }
  return work;
}

Work first_runs(const PlannedStage& stage) {
  Work work;
  for (const ProgramEstimate& program : stage.programs) add(work, program.first_run);
  return work;
}

Precision usual_precision(const Settings& settings) { return settings.ccsd.mixed ? Precision::fp32 : Precision::fp64; }

}  // namespace

const PlannedStage* JobPlan::find(std::string_view name) const {
  const auto found = std::ranges::find(stages, name, &PlannedStage::name);
  return found == stages.end() ? nullptr : &*found;
}

bool JobPlan::fits() const { return std::ranges::all_of(stages, &PlannedStage::fits); }
Size JobPlan::bytes() const { return std::ranges::max(stages, {}, &PlannedStage::bytes).bytes; }
Size JobPlan::floor_bytes() const { return std::ranges::max(stages, {}, &PlannedStage::floor_bytes).floor_bytes; }

Work JobPlan::work() const {
  Work total;
  for (const PlannedStage& stage : stages) add(total, stage.work);
  return total;
}

double JobPlan::seconds() const {
  double total = 0;
  for (const PlannedStage& stage : stages) total += stage.seconds;
  return total;
}

Work ccsd_work(const PlannedStage& stage, std::span<const Precision> iterations, int extra_energies) {
  if (iterations.empty()) return {};
  Work work = first_runs(stage);
  for (const Precision precision : iterations.subspan(1)) add(work, iteration_work(stage, precision));
  const auto energy = std::ranges::find(stage.programs, "energy", &ProgramEstimate::name);
  TORCC_ASSERT(energy != stage.programs.end());
  for (int count = 0; count < extra_energies; ++count) add(work, energy->fp64);
  return work;
}

TripleSettings triple_settings(const Settings& settings, const Resources& resources) {
  return {settings.ccsd.mixed, settings.triples_error, settings.seed, resources.threads};
}

JobPlanner::JobPlanner(const Settings& settings, const IntegralsHeader& header, Size imported_bytes,
                       Resources resources)
    : settings_(settings),
      header_(header),
      imported_bytes_(imported_bytes),
      resources_(std::move(resources)),
      machine_{resources_.ranks, resources_.ranks_per_node},
      outline_(torcc::outline(header, settings.orbitals, resources_.ranks)) {
  const Size for_tensors = resources_.memory - node_bytes(0);
  const Size room = std::min(for_tensors, resources_.shared_memory.value_or(for_tensors));
  machine_.bytes_per_rank = std::max<Size>(room / resources_.ranks_per_node, 0);
}

Size JobPlanner::node_bytes(Size rank_bytes) const {
  // Each rank keeps the Fock matrices, and the rotations of the outline, the job and its progress.
  const Size matrices = 4 * std::ssize(header_.spins) * header_.orbitals * header_.orbitals * Size{sizeof(double)};
  return resources_.process_bytes() + resources_.ranks_per_node * (rank_bytes + matrices + imported_bytes_);
}

double JobPlanner::seconds_for(const Work& work, bool mixed) const {
  const double rate = resources_.ranks * resources_.gemm_rate * share_of_gemm_rate * (mixed ? 2 : 1);
  return std::max(work.flops / rate, work.remote_bytes / resources_.nodes / network_bytes_per_second);
}

PlannedStage JobPlanner::plan_stage(const char* name, const Stage& stage) const {
  StageEstimate found = estimate(stage, machine_);
  PlannedStage plan{name, found.fits, node_bytes(found.planned_bytes), node_bytes(found.floor_bytes),
                    found.stored_share};
  plan.programs = std::move(found.programs);
  plan.work = first_runs(plan);
  plan.seconds = seconds_for(plan.work, false);
  return plan;
}

JobPlan JobPlanner::plan_loading() const {
  PlannedStage all{loading_stage, true};
  for (const Stage& stage : outline_.stages) {
    const PlannedStage one = plan_stage(loading_stage, stage);
    all.fits = all.fits && one.fits;
    all.bytes = std::max(all.bytes, one.bytes);
    all.floor_bytes = std::max(all.floor_bytes, one.floor_bytes);
    add(all.work, one.work);
    all.seconds += one.seconds;
  }
  return {{all}};
}

PlannedStage JobPlanner::plan_ccsd(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, int diis_size) const {
  CcsdSettings solver = settings_.ccsd;
  solver.diis_size = diis_size;
  PlannedStage plan = plan_stage(
      ccsd_stage, with_checkpoint_buffers(Ccsd(hamiltonian, amplitudes, solver).stage(), hamiltonian.spaces));
  std::vector<Precision> iterations(JobPlan::assumed_iterations, usual_precision(settings_));
  iterations.back() = Precision::fp64;
  plan.work = ccsd_work(plan, iterations, 2);
  plan.seconds = seconds_for(plan.work, solver.mixed);
  return plan;
}

void JobPlanner::add_ccsd(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, JobPlan& plan) const {
  PlannedStage best;
  double least_cost = 0;
  for (const DiisChoice& choice : diis_choices) {
    const int size = settings_.diis_size.value_or(choice.size);
    const PlannedStage trial = plan_ccsd(hamiltonian, amplitudes, size);
    const double cost = trial.work.flops * choice.slowdown;
    if (!best.fits || (trial.fits && cost < least_cost)) {
      best = trial;
      least_cost = cost;
      plan.diis_size = size;
    }
    best.floor_bytes = trial.floor_bytes;
    if (settings_.diis_size) break;
  }
  plan.iteration = iteration_work(best, usual_precision(settings_));
  plan.stages.push_back(best);
}

PlannedStage JobPlanner::plan_triples(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes) const {
  const TripleEstimate found =
      estimate(triples_correction(hamiltonian, amplitudes), triple_settings(settings_, resources_), machine_);
  PlannedStage plan{triples_stage, found.fits, node_bytes(found.planned_bytes), node_bytes(found.floor_bytes)};
  plan.work = {found.flops, found.remote_bytes};
  plan.seconds = seconds_for(plan.work, settings_.ccsd.mixed);
  return plan;
}

JobPlan JobPlanner::plan(const Spaces& spaces) const {
  JobPlan plan = plan_loading();
  const Hamiltonian hamiltonian(spaces);
  const Amplitudes amplitudes(spaces, "t", "T");
  plan.stages.push_back(plan_stage(mp2_stage, Mp2(hamiltonian, amplitudes).stage()));
  if (settings_.method != Method::mp2) add_ccsd(hamiltonian, amplitudes, plan);
  if (settings_.method == Method::ccsd_t) plan.stages.push_back(plan_triples(hamiltonian, amplitudes));
  return plan;
}

Size JobPlanner::floor_on(int nodes, const Spaces* spaces) const {
  Settings least = settings_;
  least.diis_size = settings_.diis_size.value_or(diis_choices.back().size);
  const JobPlanner other(least, header_, imported_bytes_, resources_.on_nodes(nodes));
  if (spaces == nullptr) return other.plan_loading().floor_bytes();
  return other
      .plan(tile_spaces(spaces->occupied.segments(), spaces->virtuals.segments(), spaces->auxiliary.segments(),
                        other.machine_.ranks))
      .floor_bytes();
}

std::optional<int> JobPlanner::fewest_nodes(const JobPlan& plan, const Spaces* spaces) const {
  const Size ceiling = node_bytes(machine_.bytes_per_rank);
  if (machine_.bytes_per_rank == 0) return std::nullopt;
  int too_few = 0;
  int enough = resources_.nodes;
  for (Size floor = plan.floor_bytes(); floor > ceiling;) {
    too_few = enough;
    enough *= 2;
    if (enough > most_nodes) return std::nullopt;
    // What is left when more nodes no longer help is what every node must hold.
    if (const Size before = std::exchange(floor, floor_on(enough, spaces)); floor >= before) return std::nullopt;
  }
  while (enough - too_few > 1) {
    const int middle = too_few == 0 ? std::max(1, enough / 8) : (too_few + enough) / 2;
    (floor_on(middle, spaces) <= ceiling ? enough : too_few) = middle;
  }
  return enough;
}

void JobPlanner::refuse(const JobPlan& plan, std::optional<int> fewest_nodes) const {
  const PlannedStage worst = std::ranges::max(plan.stages, {}, &PlannedStage::floor_bytes);
  const std::string elsewhere = fewest_nodes ? fmt::format("run on {} such nodes", *fewest_nodes)
                                             : "run fewer ranks on each node (more nodes would not help)";
  if (worst.floor_bytes <= resources_.memory) {
    fail(Status::does_not_fit,
         "the {} stage needs {} of shared memory on a node, but /dev/shm has {} free; enlarge it (docker run "
         "--shm-size), or run one rank with several threads on each node",
         worst.name, format_bytes(worst.floor_bytes - node_bytes(0)),
         format_bytes(resources_.shared_memory.value_or(0)));
  }
  fail(Status::does_not_fit,
       "the {} stage needs at least {}MiB of memory on each of {} node(s), but the ceiling is {} (from {}); allow that "
       "much, or {}",
       worst.name, ceil_div(worst.floor_bytes, Size{1} << 20), resources_.nodes, format_bytes(resources_.memory),
       resources_.memory_source, elsewhere);
}

}  // namespace torcc
