#include <algorithm>

#include "core/units.hpp"
#include "device/open.hpp"
#include "job/job_planner.hpp"
#include "job/job_stages.hpp"

namespace torcc {
namespace {

/// The model is not so exact that a smaller gain would be worth leaving the usual choice for.
constexpr double least_gain = 0.03;

/// Other tiles mean planning twice more, which a short job does not repay and a vast one should not wait for.
bool worth_retiling(const Spaces& spaces, int ranks, double seconds) {
  constexpr int most_ranks_times_tile_pairs = 20'000;
  return seconds > 0.25 &&
         Size{ranks} * spaces.occupied.tile_count() * spaces.virtuals.tile_count() < most_ranks_times_tile_pairs;
}

}  // namespace

JobPlan JobPlanner::plan(const Spaces& spaces, Wanted wanted, std::optional<Choice> settled) const {
  if (settled && settled->storage == settings_.storage.value_or(Storage::memory)) {
    if (JobPlan plan = plan_with(spaces, wanted, *settled); plan.fits()) return plan;
  }
  const Choice usual{settings_.backend.value_or(Backend::rma), settings_.storage.value_or(Storage::memory),
                     settings_.tile_size.value_or(TileSize::medium)};
  if (settings_.cuda) return plan_for_device(spaces, wanted, usual);
  const JobPlan plan = plan_storage(spaces, wanted, usual);
  return plan.fits() ? fastest(spaces, wanted, plan) : plan;
}

/// A GPU wants the largest tiles that there is room for.
JobPlan JobPlanner::plan_for_device(const Spaces& spaces, Wanted wanted, Choice choice) const {
  for (const TileSize size : {TileSize::large, TileSize::medium, TileSize::small}) {
    choice.tile_size = settings_.tile_size.value_or(size);
    JobPlan plan = plan_storage(spaces, wanted, choice);
    const PlannedStage worst = std::ranges::max(plan.stages, {}, &PlannedStage::device_floor_bytes);
    const bool is_last = settings_.tile_size || size == TileSize::small;
    if (worst.device_floor_bytes <= machine_.device_bytes && (plan.fits() || is_last)) return plan;
    if (is_last) refuse_device_memory("the " + worst.name + " stage", worst.device_floor_bytes, machine_.device_bytes);
  }
  return {};
}

JobPlan JobPlanner::plan_storage(const Spaces& spaces, Wanted wanted, Choice choice) const {
  JobPlan plan = plan_with(spaces, wanted, choice);
  if (plan.fits() || settings_.storage || machine_.bytes_per_rank == 0) return plan;
  const Scratch& scratch = resources_.scratch;
  if (!scratch.fault.empty() || scratch.is_memory) {
    plan.why_not_on_disk =
        "It cannot use the disk: " +
        (scratch.is_memory ? fmt::format("scratch = {} lies in memory", scratch.folder.string()) : scratch.fault);
    return plan;
  }
  choice.storage = Storage::disk;
  JobPlan on_disk = plan_with(spaces, wanted, choice);
  if (on_disk.fits()) return on_disk;
  plan.why_not_on_disk =
      on_disk.disk_bytes() > scratch.bytes_per_rank
          ? "On disk, " + lack_of_disk(on_disk)
          : fmt::format("With its tensors on disk it needs {}MiB", ceil_div(on_disk.floor_bytes(), Size{1} << 20));
  return plan;
}

/// Tries the other back ends, and then other tiles with the best of them, on CCSD or else on MP2. (T) depends on
/// neither.
JobPlan JobPlanner::fastest(const Spaces& spaces, Wanted wanted, JobPlan plan) const {
  const PlannedStage* ccsd = plan.find(ccsd_stage);
  const PlannedStage* deciding = ccsd != nullptr ? ccsd : plan.find(mp2_stage);
  if (deciding == nullptr) return plan;
  Choice best = plan.choice;
  double least = deciding->work.seconds;
  plan.alternatives = {{best, least}};
  const auto weigh = [&](const Choice& choice) {
    const Spaces tiled = retiled(spaces, machine_.ranks, choice.tile_size);
    const PlannedStage trial = ccsd != nullptr
                                   ? plan_ccsd(tiled, plan.diis_size, machine_for(choice))
                                   : plan_stage(mp2_stage, stage_of_mp2(tiled, settings_), machine_for(choice));
    if (!trial.fits) return;
    plan.alternatives.emplace_back(choice, trial.work.seconds);
    if (trial.work.seconds < (1 - least_gain) * least) std::tie(best, least) = std::pair(choice, trial.work.seconds);
  };
  if (!settings_.backend) {
    if (machine_.ranks > 1) weigh({Backend::scalapack, best.storage, best.tile_size});
    if (machine_.ranks == 1 && machine_.threads > 1) weigh({Backend::threads, best.storage, best.tile_size});
  }
  if (!settings_.tile_size && worth_retiling(spaces, machine_.ranks, least)) {
    for (const TileSize size : {TileSize::large, TileSize::small}) weigh({best.backend, best.storage, size});
  }
  if (best == plan.choice) return plan;
  JobPlan faster = plan_with(spaces, wanted, best);
  faster.alternatives = plan.alternatives;
  return faster.fits() ? faster : plan;
}

}  // namespace torcc
