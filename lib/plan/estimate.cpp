#include "plan/estimate.hpp"

#include <algorithm>

#include "device/open.hpp"
#include "plan/blockwise_cost.hpp"
#include "plan/disk_traffic.hpp"
#include "plan/line_cost.hpp"

namespace torcc {
namespace {

/// Every rank, unless there are so many panels that only a sample can be gone through.
Size ranks_to_visit(const StagePlan& plan, int ranks) {
  constexpr Size most_steps = 400'000;
  Size steps = 1;
  for (const ProgramPlan& program : plan.programs()) {
    for (const auto& product : program.products) {
      if (!product || !product->definition()) continue;
      for (const PanelTask& task : product->tasks(0)) steps += std::ssize(product->steps(task));
    }
  }
  return std::min<Size>(ranks, std::max<Size>(most_steps / steps, 8));
}

KeptByRank visit_ranks(const StagePlan& plan, int ranks) {
  const Size visited = ranks_to_visit(plan, ranks);
  KeptByRank kept;
  for (Size n = 0; n < visited; ++n) {
    const auto rank = static_cast<int>(share(ranks, visited, n).begin);
    kept.emplace(rank, plan.kept_panels(rank));
  }
  return kept;
}

void add_memory(StageEstimate& found, const StagePlan& plan, const KeptByRank& kept, const Machine& machine) {
  Size most_kept = 0;
  Size most_on_disk = 0;
  double wanted_elements = 0;
  double kept_elements = 0;
  for (const auto& [rank, panels] : kept) {
    most_kept = std::max(most_kept, panels.bytes);
    most_on_disk = std::max(most_on_disk, panels.disk_bytes);
    wanted_elements += static_cast<double>(panels.wanted_elements);
    kept_elements += static_cast<double>(panels.kept_elements);
  }
  // A rank outside the sample may keep more.
  const Size spare = std::max<Size>(machine.bytes_per_rank + machine.unshared_bytes - plan.fixed_bytes(), 0);
  if (std::ssize(kept) < machine.ranks) most_kept = std::min(spare, most_kept + most_kept / 4);
  if (machine.device_bytes > 0) {
    found.device_bytes = std::min(machine.device_bytes, plan.fixed_bytes() + std::exchange(most_kept, 0));
    found.device_floor_bytes = least_capacity(plan.workspace_bytes(), plan.largest_block_bytes());
  }
  found.disk_bytes = plan.disk_bytes() + most_on_disk;
  found.fits = plan.floor_bytes() <= machine.bytes_per_rank &&
               (!machine.disk || found.disk_bytes <= machine.disk->bytes_per_rank);
  found.floor_bytes = plan.floor_bytes();
  found.threads = plan.threads();
  found.planned_bytes = plan.fixed_bytes() + most_kept;
  found.stored_share = wanted_elements > 0 ? kept_elements / wanted_elements : 1;
}

std::vector<int> grid_of(const std::optional<ProductPlan>& product) {
  if (!product || !product->lockstep()) return {};
  const ByAxis<int>& sides = product->lockstep()->grid().sides();
  return {sides.rows, sides.columns, sides.depth};
}

ProgramEstimate estimate_program(const ProgramPlan& plan, const StageContext& stage, Distributions& distributions) {
  ProgramEstimate program{{}, plan.program.name()};
  const std::vector<Traffic> disk_in_fp32 = disk_traffic(stage.plan, plan, Precision::fp32);
  const std::vector<Traffic> disk_in_fp64 = disk_traffic(stage.plan, plan, Precision::fp64);
  for (std::size_t number = 0; number < plan.program.lines().size(); ++number) {
    const Line& line = plan.program.lines()[number];
    Runs runs;
    if (plan.products[number]) {
      runs = product_runs(*plan.products[number], plan.intermediates, stage);
    } else {
      runs.fp64 = blockwise_work(line, plan.intermediates, distributions, Precision::fp64, stage.machine);
      runs.fp32 = plan.intermediates.empty()
                      ? runs.fp64
                      : blockwise_work(line, plan.intermediates, distributions, Precision::fp32, stage.machine);
      runs.first_run = stage.mixed ? runs.fp32 : runs.fp64;
    }
    add_disk_time(runs.first_run, (stage.mixed ? disk_in_fp32 : disk_in_fp64)[number], stage.machine);
    add_disk_time(runs.fp32, disk_in_fp32[number], stage.machine);
    add_disk_time(runs.fp64, disk_in_fp64[number], stage.machine);
    for (Work Runs::*run : {&Runs::first_run, &Runs::fp32, &Runs::fp64}) program.*run += runs.*run;
    program.lines.push_back({runs, line.text(), grid_of(plan.products[number])});
  }
  return program;
}

}  // namespace

StageEstimate estimate(const Stage& stage, const Machine& machine, const std::vector<Program>& others) {
  Distributions distributions(machine);
  const StagePlan plan(stage, machine, distributions);
  const StageContext context{machine, plan, visit_ranks(plan, machine.ranks), stage.mixed};
  StageEstimate found;
  add_memory(found, plan, context.kept, machine);
  for (const ProgramPlan& program : plan.programs())
    found.programs.push_back(estimate_program(program, context, distributions));
  for (const Program& program : others) {
    const ProgramPlan without_products{program, decltype(ProgramPlan::products)(program.lines().size())};
    found.programs.push_back(estimate_program(without_products, context, distributions));
  }
  return found;
}

}  // namespace torcc
