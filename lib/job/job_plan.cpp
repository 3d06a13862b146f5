#include "job/job_plan.hpp"

#include <algorithm>

#include "job/job_stages.hpp"
#include "methods/triples.hpp"

namespace torcc {

const PlannedStage* JobPlan::find(std::string_view name) const {
  const auto found = std::ranges::find(stages, name, &PlannedStage::name);
  return found == stages.end() ? nullptr : &*found;
}

bool JobPlan::fits() const { return std::ranges::all_of(stages, &PlannedStage::fits); }
Size JobPlan::bytes() const { return std::ranges::max(stages, {}, &PlannedStage::bytes).bytes; }
Size JobPlan::floor_bytes() const { return std::ranges::max(stages, {}, &PlannedStage::floor_bytes).floor_bytes; }
Size JobPlan::disk_bytes() const { return std::ranges::max(stages, {}, &PlannedStage::disk_bytes).disk_bytes; }

Work JobPlan::work() const {
  Work total;
  for (const PlannedStage& stage : stages) total += stage.work;
  return total;
}

double ccsd_flops(const PlannedStage& stage, std::span<const Precision> iterations, bool converged) {
  double flops = converged ? program_of(stage, "energy").fp64.flops : 0;
  for (int n = 0; n < std::ssize(iterations); ++n) flops += iteration_work(stage, n, 0, iterations[n]).flops;
  return flops;
}

double expected_seconds(const Work& work, const Resources& resources) {
  if (resources.calibrated || resources.device_bytes > 0) return work.seconds;
  const double slowdown = resources.threads * resources.rates.flops / resources.gemm_rate;
  return work.seconds + (slowdown - 1) * work.arithmetic_seconds;
}

Mp2::Singles mp2_singles(const Settings& settings) {
  return settings.method == Method::mp2 ? Mp2::Singles::first_order : Mp2::Singles::second_order;
}

TripleSettings triple_settings(const Settings& settings, const Resources& resources) {
  return {settings.ccsd.mixed, settings.triples_error, settings.seed, resources.threads};
}

TripleSum unbound_triples(const Spaces& spaces) {
  return triples_correction(Hamiltonian(spaces), Amplitudes(spaces, "t", "T"));
}

}  // namespace torcc
