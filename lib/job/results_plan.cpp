#include "job/job_stages.hpp"
#include "job/results_json.hpp"

namespace torcc {
namespace {

Json figures_of(const Work& work, const Resources& resources) {
  return with_traffic({{"seconds", expected_seconds(work, resources)}, {"flops", work.flops}}, work);
}

Json names_of(const Choice& choice) {
  return {
      {"backend", name_of(choice.backend)}, {"storage", name_of(choice.storage)}, {"tiles", name_of(choice.tile_size)}};
}

Json joined(Json first, const Json& second) {
  first.update(second);
  return first;
}

void add_iterations(Json& figures, const JobPlan& plan, const Results& results) {
  const auto seconds = [&](const Work& work) { return expected_seconds(work, *results.resources); };
  figures.update({{"assumed_iterations", JobPlan::assumed_iterations},
                  {"iteration_flops", plan.iteration.flops},
                  {"iteration_remote_bytes", plan.iteration.remote_bytes},
                  {"iteration_seconds", seconds(plan.iteration)},
                  {"seconds_by_iteration", list_of(plan.iterations, seconds)}});
  const PlannedStage& ccsd = *plan.find(ccsd_stage);
  for (const auto& [program, precision] :
       programs_of_an_iteration(results.settings.ccsd.mixed ? Precision::fp32 : Precision::fp64)) {
    for (const LineEstimate& line : program_of(ccsd, program).lines) {
      figures["lines"].push_back(
          joined({{"program", program}, {"text", line.text}}, figures_of(line.later(precision), *results.resources)));
      if (!line.grid.empty()) figures["lines"].back()["grid"] = line.grid;
    }
  }
}

Json tasks_of(const ThreadChoices& choices) {
  Json reductions = Json::object();
  for (const auto& [technique, lines] : choices.reductions) reductions[name_of(technique)] = lines;
  return {{"products", choices.products},
          {"as_tasks", choices.as_tasks},
          {"reductions", reductions},
          {"held_back", choices.held_back},
          {"missing_bytes", choices.missing_bytes},
          {"repeatable", choices.is_repeatable()}};
}

Json row_of(const LayoutCost& cost) {
  Json row{{"ranks", cost.ranks}, {"nodes", cost.nodes}, {"fits", cost.fits}, {"memory_bytes", cost.bytes}};
  if (!cost.fits) return row;
  row.update(names_of(cost.choice));
  row.update({{"seconds", cost.seconds},
              {"node_hours", cost.node_hours},
              {"fastest", cost.fastest},
              {"cheapest", cost.cheapest}});
  if (cost.joules) row["joules"] = *cost.joules;
  return row;
}

}  // namespace

void add_plan(Json& extras, const JobPlan& plan, const Results& results) {
  extras.update(names_of(plan.choice));
  extras["memory_planned_bytes"] = plan.bytes();
  if (plan.machine.disk) {
    extras.update({{"scratch", plan.machine.disk->folder},
                   {"disk_planned_bytes", plan.disk_bytes() * plan.machine.ranks_per_node}});
  }
  Json figures = figures_of(plan.work(), *results.resources);
  if (plan.find(ccsd_stage) != nullptr) {
    extras["diis_size"] = plan.diis_size;
    add_iterations(figures, plan, results);
    if (plan.choice.backend == Backend::threads) extras["tasks"] = tasks_of(plan.find(ccsd_stage)->threads);
  }
  if (results.fewest_nodes) figures["fewest_nodes"] = *results.fewest_nodes;
  figures["stages"] = list_of(plan.stages, [&](const PlannedStage& stage) {
    return joined({{"name", stage.name},
                   {"memory_bytes", stage.bytes},
                   {"floor_bytes", stage.floor_bytes},
                   {"gpu_memory_bytes", stage.device_bytes},
                   {"stored_share", stage.stored_share}},
                  figures_of(stage.work, *results.resources));
  });
  figures["alternatives"] = list_of(plan.alternatives, [](const auto& weighed) {
    return joined(names_of(weighed.first), {{"seconds", weighed.second}});
  });
  if (results.only_planned) figures["layouts"] = list_of(results.layouts, row_of);
  extras["plan"] = figures;
}

}  // namespace torcc
