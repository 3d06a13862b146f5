#include <fmt/ranges.h>

#include <algorithm>

#include "core/units.hpp"
#include "job/job_stages.hpp"
#include "job/report.hpp"

namespace torcc {
namespace {

std::string described(const Choice& choice) {
  return fmt::format("{} with {} tiles", name_of(choice.backend), name_of(choice.tile_size));
}

void log_grid(const Log& log, const PlannedStage& ccsd) {
  const LineEstimate line =
      std::ranges::max(program_of(ccsd, "residual").lines, {}, [](const LineEstimate& one) { return one.fp64.flops; });
  if (line.grid.empty()) return;
  log("  The largest product, {}, runs on {} rows, columns and layers of ranks.", line.text,
      fmt::join(line.grid, " x "));
}

void log_choice(const Log& log, const JobPlan& plan, const Resources& resources) {
  std::vector<std::string> others;
  const auto chosen = std::ranges::find(plan.alternatives, plan.choice, &std::pair<Choice, double>::first);
  for (const auto& [choice, seconds] : plan.alternatives) {
    if (choice == plan.choice || chosen == plan.alternatives.end()) continue;
    others.push_back(fmt::format("{} {:+.0f}%", described(choice), 100 * (seconds / chosen->second - 1)));
  }
  log("  The back end is {}{}.", described(plan.choice),
      others.empty() ? "" : fmt::format(" (predicted time of {})", fmt::join(others, ", ")));
  if (const PlannedStage* ccsd = plan.find(ccsd_stage)) {
    for (const std::string& sentence : ccsd->threads.sentences()) log("  {}", sentence);
    log_grid(log, *ccsd);
  }
  if (!plan.machine.disk) return;
  log("  Tensors take {} a node on disk, under {}{}.", format_bytes(plan.disk_bytes() * resources.ranks_per_node),
      plan.machine.disk->folder,
      resources.scratch.is_memory ? "; that folder lies in memory, and counts against the ceiling" : "");
}

}  // namespace

void log_plan(const Log& log, const JobPlan& plan, const Resources& resources) {
  log("\nPlan\n  {:<24}{:>12} {:>12} {:>12} {:>12} {:>12}", "stage", "memory/node", "at least", "operations", "moved",
      "time");
  const auto row = [&](std::string_view name, Size bytes, Size floor_bytes, const Work& work) {
    log("  {:<24}{:>12} {:>12} {:>12} {:>12} {:>12}", name, format_bytes(bytes), format_bytes(floor_bytes),
        format_count(work.flops, "Flop"), format_bytes(work.remote_bytes),
        format_duration(expected_seconds(work, resources)));
  };
  for (const PlannedStage& stage : plan.stages) row(stage.name, stage.bytes, stage.floor_bytes, stage.work);
  row("whole job", plan.bytes(), plan.floor_bytes(), plan.work());
  log("  The ceiling is {} a node, from {}.", format_bytes(resources.memory), resources.memory_source);
  if (resources.shared_memory) log("  /dev/shm has room for {} of tensors.", format_bytes(*resources.shared_memory));
  for (const PlannedStage& stage : plan.stages) {
    if (stage.device_bytes > 0) log("  On each GPU: {} for {}.", format_bytes(stage.device_bytes), stage.name);
  }
  if (const PlannedStage* ccsd = plan.find(ccsd_stage); ccsd != nullptr && plan.fits()) {
    log("  CCSD keeps {} and {:.0f}% of the ladder integrals; {} iterations of {} are assumed.",
        counted(plan.diis_size, "DIIS vector"), 100 * ccsd->stored_share, JobPlan::assumed_iterations,
        format_count(plan.iteration.flops, "Flop"));
  }
  if (plan.fits()) log_choice(log, plan, resources);
}

void log_layouts(const Log& log, const std::vector<LayoutCost>& layouts) {
  const bool has_energy = layouts[0].joules.has_value();
  log("\nLayouts{}\n  {:>7} {:>7} {:>12} {:>10} {:>8} {:>12} {:>11}{}",
      layouts.size() > 1 ? " (the plan above is for the fastest)" : "", "ranks", "nodes", "memory/node", "back end",
      "storage", "time", "node-hours", has_energy ? "         kWh" : "");
  for (const LayoutCost& cost : layouts) {
    const std::string start = fmt::format("  {:7} {:7} {:>12}", cost.ranks, cost.nodes, format_bytes(cost.bytes));
    if (!cost.fits) {
      log("{}  does not fit", start);
      continue;
    }
    log("{} {:>10} {:>8} {:>12} {:11.4g}{}{}{}", start, name_of(cost.choice.backend), name_of(cost.choice.storage),
        format_duration(cost.seconds), cost.node_hours,
        has_energy ? fmt::format(" {:11.4g}", *cost.joules / 3.6e6) : "", cost.fastest ? "  fastest" : "",
        cost.cheapest ? "  cheapest" : "");
  }
}

}  // namespace torcc
