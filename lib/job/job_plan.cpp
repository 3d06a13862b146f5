#include "job/job_plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/units.hpp"
#include "job/restart.hpp"
#include "methods/triples.hpp"
#include "plan/stage_plan.hpp"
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

Work iteration_work(const PlannedStage& stage, Precision precision) {
  Work work;
  for (const ProgramEstimate& program : stage.programs) {
    if (program.name != "integrals") work += precision == Precision::fp32 ? program.fp32 : program.fp64;
  }
  return work;
}

Work first_runs(const PlannedStage& stage) {
  Work work;
  for (const ProgramEstimate& program : stage.programs) work += program.first_run;
  return work;
}

Precision usual_precision(const Settings& settings) { return settings.ccsd.mixed ? Precision::fp32 : Precision::fp64; }
int least_diis_size(const Settings& settings) { return settings.diis_size.value_or(diis_choices.back().size); }

Stage stage_of_mp2(const Spaces& spaces) { return Mp2(Hamiltonian(spaces), Amplitudes(spaces, "t", "T")).stage(); }

Stage stage_of_ccsd(const Spaces& spaces, CcsdSettings solver, int diis_size) {
  solver.diis_size = diis_size;
  return with_checkpoint_buffers(Ccsd(Hamiltonian(spaces), Amplitudes(spaces, "t", "T"), solver).stage(), spaces);
}

/// Cheaper than an estimate.
Size floor_of(const Stage& stage, Machine machine) {
  machine.bytes_per_rank = 0;
  Distributions distributions(machine.ranks);
  return StagePlan(stage, machine, distributions).floor_bytes();
}

/// The Fock matrices, the rotations of the outline, the job and its progress, and the engine's tables of blocks.
Size bookkeeping_bytes(const IntegralsHeader& header, const Spaces& spaces) {
  const Size matrices = 4 * std::ssize(header.spins) * header.orbitals * header.orbitals * width(Precision::fp64);
  const Size tile_pairs = Size{spaces.occupied.tile_count()} * spaces.virtuals.tile_count();
  return matrices + 400 * tile_pairs * tile_pairs;
}

/// The BLAS copies parts of the panels into buffers of its own, and panels grow with the tensors.
Size blas_buffer_bytes(Size tensor_bytes) { return std::min(tensor_bytes / 64, Size{32} << 20); }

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
  for (const PlannedStage& stage : stages) total += stage.work;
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
  for (const Precision precision : iterations.subspan(1)) work += iteration_work(stage, precision);
  const auto energy = std::ranges::find(stage.programs, "energy", &ProgramEstimate::name);
  TORCC_ASSERT(energy != stage.programs.end());
  for (int count = 0; count < extra_energies; ++count) work += energy->fp64;
  return work;
}

TripleSettings triple_settings(const Settings& settings, const Resources& resources) {
  return {settings.ccsd.mixed, settings.triples_error, settings.seed, resources.threads};
}

TripleSum unbound_triples(const Spaces& spaces) {
  return triples_correction(Hamiltonian(spaces), Amplitudes(spaces, "t", "T"));
}

std::optional<int> least_count(const std::function<Size(int)>& need, int count, Size known_need, Size ceiling,
                               int most) {
  int too_few = 0;
  std::optional<int> enough;
  double slope = 1.0 * known_need * count;  // Of need = base + slope / count.
  for (int trial = 0;; ++trial) {
    (known_need <= ceiling ? enough.emplace() : too_few) = count;
    if (enough == too_few + 1 || too_few >= most) return enough;
    const double base = known_need - slope / count;
    double guess = slope > 0 && base < ceiling ? std::ceil(slope / (ceiling - base)) : 4.0 * count;
    if (enough && (trial > 5 || slope <= 0)) guess = (too_few + *enough) / 2.0;
    const auto next =
        static_cast<int>(std::clamp<double>(guess, too_few + 1, enough ? *enough - 1 : std::min(most, 16 * count)));
    const Size next_need = need(next);
    slope = (next_need - known_need) / (1.0 / next - 1.0 / count);
    const bool base_is_too_much = next_need - slope / next > ceiling && next_need > 0.8 * known_need;
    if (!enough && next_need > ceiling && next >= 2 * count && base_is_too_much) return std::nullopt;
    std::tie(count, known_need) = std::pair(next, next_need);
  }
}

JobPlanner::JobPlanner(const Settings& settings, const IntegralsHeader& header, Size imported_bytes,
                       Resources resources)
    : settings_(settings),
      resources_(std::move(resources)),
      machine_{resources_.ranks, resources_.ranks_per_node},
      outline_(torcc::outline(header, settings.orbitals, resources_.ranks)),
      rank_overhead_(bookkeeping_bytes(header, outline_.spaces) + imported_bytes) {
  const Size spare = std::max<Size>((resources_.memory - node_bytes(0)) / resources_.ranks_per_node, 0);
  const Size for_tensors = spare - std::min(spare / 65 + 1, blas_buffer_bytes(spare));
  machine_.bytes_per_rank =
      std::min(for_tensors, resources_.shared_memory.value_or(INT64_MAX) / resources_.ranks_per_node);
  machine_.unshared_bytes = for_tensors - machine_.bytes_per_rank;
}

Size JobPlanner::node_bytes(Size rank_bytes) const {
  return resources_.process_bytes() +
         resources_.ranks_per_node * (rank_bytes + blas_buffer_bytes(rank_bytes) + rank_overhead_);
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
    all.work += one.work;
    all.seconds += one.seconds;
  }
  return {{all}};
}

PlannedStage JobPlanner::plan_ccsd(const Spaces& spaces, int diis_size) const {
  PlannedStage plan = plan_stage(ccsd_stage, stage_of_ccsd(spaces, settings_.ccsd, diis_size));
  std::vector<Precision> iterations(JobPlan::assumed_iterations, usual_precision(settings_));
  iterations.back() = Precision::fp64;
  plan.work = ccsd_work(plan, iterations, 2);
  plan.seconds = seconds_for(plan.work, settings_.ccsd.mixed);
  return plan;
}

/// A shorter history leaves room for more ladder integrals, but takes more iterations.
void JobPlanner::add_ccsd(const Spaces& spaces, JobPlan& plan) const {
  PlannedStage best;
  double least_cost = 0;
  const Size floor = floor_of(stage_of_ccsd(spaces, settings_.ccsd, least_diis_size(settings_)), machine_);
  const bool no_choice = settings_.diis_size || floor > machine_.bytes_per_rank;
  for (const DiisChoice& choice : diis_choices) {
    const int size = no_choice ? least_diis_size(settings_) : choice.size;
    const PlannedStage trial = plan_ccsd(spaces, size);
    if (best.fits && trial.work.flops * choice.slowdown >= least_cost) break;
    best = trial;
    least_cost = trial.work.flops * choice.slowdown;
    plan.diis_size = size;
    if (no_choice || (best.fits && best.stored_share == 1)) break;
  }
  best.floor_bytes = node_bytes(floor);
  plan.iteration = iteration_work(best, usual_precision(settings_));
  plan.stages.push_back(best);
}

PlannedStage JobPlanner::plan_triples(const Spaces& spaces) const {
  const TripleEstimate found = estimate(unbound_triples(spaces), triple_settings(settings_, resources_), machine_);
  PlannedStage plan{triples_stage, found.fits, node_bytes(found.planned_bytes), node_bytes(found.floor_bytes)};
  plan.work = {found.flops, found.remote_bytes};
  plan.seconds = seconds_for(plan.work, settings_.ccsd.mixed);
  return plan;
}

JobPlan JobPlanner::plan(const Spaces& spaces) const {
  JobPlan plan = plan_loading();
  plan.stages.push_back(plan_stage(mp2_stage, stage_of_mp2(spaces)));
  if (settings_.method != Method::mp2) add_ccsd(spaces, plan);
  if (settings_.method == Method::ccsd_t) plan.stages.push_back(plan_triples(spaces));
  return plan;
}

/// The loading stages keep their tiles, as a new outline would diagonalise the Fock matrix again.
Size JobPlanner::floor_on(int nodes, const Spaces* spaces) const {
  const Resources other = resources_.on_nodes(nodes);
  const Machine machine{other.ranks, other.ranks_per_node, 0};
  std::vector<Stage> stages = outline_.stages;
  Size floor = 0;
  if (spaces != nullptr) {
    const Spaces tiled = tile_spaces(spaces->occupied.segments(), spaces->virtuals.segments(),
                                     spaces->auxiliary.segments(), other.ranks);
    stages.push_back(stage_of_mp2(tiled));
    if (settings_.method != Method::mp2)
      stages.push_back(stage_of_ccsd(tiled, settings_.ccsd, least_diis_size(settings_)));
    if (settings_.method == Method::ccsd_t) {
      floor = estimate(unbound_triples(tiled), triple_settings(settings_, other), machine).floor_bytes;
    }
  }
  for (const Stage& stage : stages) floor = std::max(floor, floor_of(stage, machine));
  return node_bytes(floor) + other.process_bytes() - resources_.process_bytes();
}

std::optional<int> JobPlanner::fewest_nodes(const JobPlan& plan, const Spaces* spaces) const {
  if (machine_.bytes_per_rank == 0) return std::nullopt;
  return least_count([&](int nodes) { return floor_on(nodes, spaces); }, resources_.nodes, plan.floor_bytes(),
                     node_bytes(machine_.bytes_per_rank), most_ranks / resources_.ranks_per_node);
}

void JobPlanner::refuse(const JobPlan& plan, std::optional<int> fewest_nodes) const {
  const PlannedStage worst = std::ranges::max(plan.stages, {}, &PlannedStage::floor_bytes);
  std::string elsewhere = resources_.ranks_per_node > 1 ? ", or run fewer ranks with more threads" : "";
  elsewhere =
      fewest_nodes ? fmt::format(", or run on {} such nodes", *fewest_nodes) : elsewhere + "; more nodes would not do";
  if (worst.floor_bytes <= resources_.memory) {
    fail(Status::does_not_fit,
         "the {} stage needs {} of shared memory on a node, but /dev/shm has {} free; enlarge it (docker run "
         "--shm-size), or run one rank with several threads on each node",
         worst.name, format_bytes(worst.floor_bytes - node_bytes(0)),
         format_bytes(resources_.shared_memory.value_or(0)));
  }
  fail(Status::does_not_fit,
       "the {} stage needs at least {}MiB of memory a node, but the ceiling is {} (from {}); allow that "
       "much{}",
       worst.name, ceil_div(worst.floor_bytes, Size{1} << 20), format_bytes(resources_.memory),
       resources_.memory_source, elsewhere);
}

}  // namespace torcc
