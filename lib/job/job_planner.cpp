#include "job/job_planner.hpp"

#include <algorithm>
#include <array>

#include "job/job_stages.hpp"
#include "plan/cost.hpp"
#include "plan/stage_plan.hpp"

namespace torcc {
namespace {

/// How many more iterations a shorter DIIS history takes, longest first.
struct DiisChoice {
  int size;
  double slowdown;
};
constexpr std::array<DiisChoice, 5> diis_choices{{{8, 1}, {6, 1.02}, {5, 1.04}, {4, 1.07}, {3, 1.3}}};

/// Of the GEMM rate, what (T) reaches with its packing and its energy loop.
constexpr double triples_share_of_gemm_rate = 0.75;

int least_diis_size(const Settings& settings) { return settings.diis_size.value_or(diis_choices.back().size); }

/// Cheaper than an estimate.
Size floor_of(const Stage& stage, Machine machine) {
  machine.bytes_per_rank = 0;
  Distributions distributions(machine);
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

JobPlanner::JobPlanner(const Settings& settings, const IntegralsHeader& header, Size imported_bytes,
                       Resources resources)
    : settings_(settings),
      header_(header),
      resources_(std::move(resources)),
      rank_overhead_(bookkeeping_bytes(header, outline(settings.tile_size.value_or(TileSize::medium)).spaces) +
                     imported_bytes),
      machine_{.ranks = resources_.ranks,
               .ranks_per_node = resources_.ranks_per_node,
               .threads = resources_.threads,
               .reduction = settings.reduction,
               .device_bytes = resources_.device_bytes,
               .device = resources_.device,
               .placement = resources_.placement,
               .rates = resources_.rates} {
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

const Outline& JobPlanner::outline(TileSize tile_size) const {
  if (const auto known = outlines_.find(tile_size); known != outlines_.end()) return known->second;
  OrbitalSettings orbitals = settings_.orbitals;
  orbitals.tile_size = tile_size;
  return outlines_.emplace(tile_size, torcc::outline(header_, orbitals, resources_.ranks)).first->second;
}

Machine JobPlanner::machine_for(const Choice& choice) const {
  Machine machine = machine_;
  machine.backend = choice.backend;
  if (choice.storage == Storage::memory) return machine;
  machine.disk = {resources_.scratch.folder, resources_.scratch.bytes_per_rank};
  if (resources_.scratch.is_memory) {  // Its files count against the ceiling.
    machine.disk->bytes_per_rank = std::min(machine.disk->bytes_per_rank, machine.bytes_per_rank / 2);
    machine.bytes_per_rank -= machine.disk->bytes_per_rank;
  }
  return machine;
}

PlannedStage JobPlanner::plan_stage(const char* name, const Stage& stage, const Machine& machine,
                                    const std::vector<Program>& others) const {
  StageEstimate found = estimate(stage, machine, others);
  PlannedStage plan{name,
                    found.fits,
                    node_bytes(found.planned_bytes),
                    node_bytes(found.floor_bytes),
                    found.disk_bytes,
                    found.stored_share};
  plan.programs = std::move(found.programs);
  plan.threads = found.threads;
  plan.device_bytes = found.device_bytes;
  plan.device_floor_bytes = found.device_floor_bytes;
  for (const ProgramEstimate& program : plan.programs) plan.work += program.first_run;
  return plan;
}

PlannedStage JobPlanner::plan_outline(const Choice& choice) const {
  PlannedStage all{loading_stage, true};
  for (const Stage& stage : outline(choice.tile_size).stages) {
    const PlannedStage one = plan_stage(loading_stage, stage, machine_for(choice));
    all.fits = all.fits && one.fits;
    all.bytes = std::max(all.bytes, one.bytes);
    all.floor_bytes = std::max(all.floor_bytes, one.floor_bytes);
    all.disk_bytes = std::max(all.disk_bytes, one.disk_bytes);
    all.device_bytes = std::max(all.device_bytes, one.device_bytes);
    all.device_floor_bytes = std::max(all.device_floor_bytes, one.device_floor_bytes);
    all.work += one.work;
  }
  return all;
}

PlannedStage JobPlanner::plan_ccsd(const Spaces& spaces, int diis_size, const Machine& machine) const {
  const CcsdStage ccsd = stage_of_ccsd(spaces, settings_.ccsd, diis_size);
  PlannedStage plan = plan_stage(ccsd_stage, ccsd.stage, machine, ccsd.diis);
  plan.work = program_of(plan, "energy").fp64;
  for (const Work& iteration : assumed_iterations(plan, diis_size, settings_.ccsd.mixed)) plan.work += iteration;
  return plan;
}

/// A shorter history leaves room for more ladder integrals, but takes more iterations.
void JobPlanner::add_ccsd(const Spaces& spaces, JobPlan& plan) const {
  PlannedStage best;
  double least_cost = 0;
  const Size floor = floor_of(stage_of_ccsd(spaces, settings_.ccsd, least_diis_size(settings_)).stage, plan.machine);
  const bool no_choice = settings_.diis_size || floor > plan.machine.bytes_per_rank;
  for (const DiisChoice& choice : diis_choices) {
    const int size = no_choice ? least_diis_size(settings_) : choice.size;
    const PlannedStage trial = plan_ccsd(spaces, size, plan.machine);
    if (best.fits && trial.work.seconds * choice.slowdown >= least_cost) break;
    best = trial;
    least_cost = trial.work.seconds * choice.slowdown;
    plan.diis_size = size;
    if (no_choice || (best.fits && best.stored_share == 1)) break;
  }
  best.floor_bytes = node_bytes(floor);
  plan.iterations = assumed_iterations(best, plan.diis_size, settings_.ccsd.mixed);
  plan.iteration = plan.iterations.end()[-2];
  plan.stages.push_back(best);
}

PlannedStage JobPlanner::plan_triples(const Spaces& spaces, const Machine& machine) const {
  const TripleEstimate found = estimate(unbound_triples(spaces), triple_settings(settings_, resources_), machine);
  PlannedStage plan{triples_stage, found.fits, node_bytes(found.planned_bytes), node_bytes(found.floor_bytes),
                    found.disk_bytes};
  const double rate =
      triples_share_of_gemm_rate * gemm_flops(settings_.ccsd.mixed ? Precision::fp32 : Precision::fp64, machine);
  plan.work.arithmetic_seconds = found.flops / machine.ranks / rate;
  plan.work.seconds =
      std::max(plan.work.arithmetic_seconds, network_seconds(found.remote_bytes / machine.ranks, 1, machine));
  plan.device_bytes = machine.device_bytes;
  plan.device_floor_bytes = found.device_floor_bytes;
  plan.work.flops = found.flops;
  plan.work.remote_bytes = found.remote_bytes;
  return plan;
}

JobPlan JobPlanner::plan_with(const Spaces& spaces, Wanted wanted, const Choice& choice) const {
  const Spaces tiled = retiled(spaces, machine_.ranks, choice.tile_size);
  JobPlan plan{choice, machine_for(choice), {plan_outline(choice)}};
  if (wanted.mp2) plan.stages.push_back(plan_stage(mp2_stage, stage_of_mp2(tiled, settings_), plan.machine));
  if (wanted.ccsd && settings_.method != Method::mp2) add_ccsd(tiled, plan);
  if (wanted.triples && settings_.method == Method::ccsd_t) plan.stages.push_back(plan_triples(tiled, plan.machine));
  return plan;
}

/// The loading stages keep their tiles, as a new outline would diagonalise the Fock matrix again.
Size JobPlanner::floor_on(int nodes, const JobPlan& plan, const Spaces& spaces) const {
  const Resources other = resources_.on_nodes(nodes);
  Machine machine = plan.machine;
  machine.ranks = other.ranks;
  machine.bytes_per_rank = machine.unshared_bytes = 0;
  if (other.ranks != machine_.ranks) machine.placement = nullptr;
  if (other.ranks > 1 && machine.backend == Backend::threads) machine.backend = Backend::rma;
  const Spaces tiled = retiled(spaces, other.ranks, plan.choice.tile_size);
  std::vector<Stage> stages = outline(plan.choice.tile_size).stages;
  if (plan.find(mp2_stage) != nullptr) stages.push_back(stage_of_mp2(tiled, settings_));
  if (plan.find(ccsd_stage) != nullptr)
    stages.push_back(stage_of_ccsd(tiled, settings_.ccsd, least_diis_size(settings_)).stage);
  Size floor = 0;
  if (plan.find(triples_stage) != nullptr) {
    floor = estimate(unbound_triples(tiled), triple_settings(settings_, other), machine).floor_bytes;
  }
  for (const Stage& stage : stages) floor = std::max(floor, floor_of(stage, machine));
  return node_bytes(floor) + other.process_bytes() - resources_.process_bytes();
}

}  // namespace torcc
