#include "job/prediction.hpp"

#include <algorithm>

#include "job/equipment.hpp"
#include "job/job_planner.hpp"
#include "job/report.hpp"

namespace torcc {
namespace {

/// The GEMM rate is measured once, so that its noise cannot rank the layouts.
std::vector<Resources> layouts_of(const World& world, const Request& request) {
  std::vector<Resources> layouts;
  for (const int ranks : request.ranks) {
    Resources resources = suppose_resources(ranks, request.ranks_per_node, request.threads, request.settings.memory);
    if (!layouts.empty()) resources.gemm_rate = layouts[0].gemm_rate / layouts[0].threads * resources.threads;
    layouts.push_back(suppose_equipment(world, request.settings, resources));
  }
  return layouts;
}

LayoutCost cost_of(const JobPlan& plan, const Resources& resources, std::optional<double> node_watts) {
  LayoutCost cost{resources.ranks, resources.nodes, plan.fits(), plan.choice, plan.bytes()};
  cost.seconds = expected_seconds(plan.work(), resources);
  cost.node_hours = resources.nodes * cost.seconds / 3600;
  if (node_watts) cost.joules = *node_watts * resources.nodes * cost.seconds;
  return cost;
}

/// Returns the place of the fastest or, if none fits, of the largest.
std::size_t mark_best(std::vector<LayoutCost>& costs) {
  const auto best = [&](double LayoutCost::*measure) {
    return std::ranges::min_element(costs, {}, [&](const LayoutCost& cost) {
      return std::pair(!cost.fits, cost.fits ? cost.*measure : -cost.ranks);
    });
  };
  const auto fastest = best(&LayoutCost::seconds);
  fastest->fastest = best(&LayoutCost::node_hours)->cheapest = fastest->fits;
  return fastest - costs.begin();
}

}  // namespace

void predict(const World& world, const Log& log, const Request& request, Results& results) {
  const Settings& settings = results.settings;
  const std::vector<Resources> layouts = layouts_of(world, request);
  results.resources = layouts[0];
  const std::unique_ptr<Integrals> integrals = open_integrals(world, settings.integrals, settings.occupation);
  const auto imported_bytes = static_cast<Size>(world.max(integrals->resident_bytes()));
  std::optional<JobPlanner> planner;
  for (const Resources& resources : layouts) {
    JobPlanner trial(settings, integrals->header(), imported_bytes, resources);
    JobPlan plan = trial.plan(trial.outline().spaces);
    std::vector<LayoutCost>& costs = results.layouts;
    costs.push_back(cost_of(plan, resources, request.node_watts));
    for (LayoutCost& cost : costs) cost.fastest = cost.cheapest = false;
    if (mark_best(costs) + 1 < costs.size()) continue;
    planner.emplace(std::move(trial));
    results.plan = std::move(plan);
    results.resources = resources;
  }

  const Outline& outline = planner->outline();
  results.problem = facts_of(integrals->header(), outline.orbitals, outline.spaces);
  log_setup(log, settings, *results.resources);
  log_problem(log, integrals->header(), outline.description);
  log_plan(log, *results.plan, *results.resources);
  if (settings.orbitals.fno_threshold > 0) log("  These are upper bounds: they keep every natural orbital.");
  results.fewest_nodes = planner->fewest_nodes(*results.plan, outline.spaces);
  if (results.plan->fits()) log("  The fewest such nodes that it fits on: {}.", *results.fewest_nodes);
  if (layouts.size() > 1 || request.node_watts) log_layouts(log, results.layouts);
  if (!results.plan->fits()) planner->refuse(*results.plan, results.fewest_nodes);
}

}  // namespace torcc
