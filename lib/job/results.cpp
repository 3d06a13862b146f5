#include "job/results.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <set>

#include "core/process.hpp"
#include "job/paths.hpp"
#include "job/results_json.hpp"
#include "kernel/blas_info.hpp"
#include "topology/placement.hpp"

namespace torcc {
namespace {

namespace fs = std::filesystem;

const char* precision_name(Precision precision) { return precision == Precision::fp32 ? "fp32" : "fp64"; }

void add_energies(Json& properties, const std::string& method, const CorrelationEnergy& energy, double reference) {
  properties[method + "_same_spin_correlation_energy"] = energy.same_spin;
  properties[method + "_opposite_spin_correlation_energy"] = energy.opposite_spin;
  properties[method + "_singles_energy"] = energy.singles;
  properties[method + "_correlation_energy"] = energy.total();
  properties[method + "_total_energy"] = reference + energy.total();
}

Json properties_of(const Results& results) {
  if (!results.problem) return Json::object();
  const ProblemFacts& problem = *results.problem;
  Json properties{{"calcinfo_nmo", problem.orbitals},
                  {"calcinfo_nalpha", problem.alpha_electrons},
                  {"calcinfo_nbeta", problem.beta_electrons},
                  {"scf_total_energy", problem.reference_energy}};
  if (results.mp2) add_energies(properties, "mp2", *results.mp2, problem.reference_energy);
  if (results.ccsd) add_energies(properties, "ccsd", *results.ccsd, problem.reference_energy);
  if (results.ccsd || !results.history.empty()) properties["ccsd_iterations"] = results.history.size();
  if (results.ccsd && results.triples && results.triples->finished) {
    properties["ccsd_prt_pr_correlation_energy"] = results.ccsd->total() + results.triples->value;
    properties["ccsd_prt_pr_total_energy"] = results.total_energy();
  }
  return properties;
}

void add_resources(Json& extras, const Resources& resources, const Settings& settings) {
  extras.update({{"ranks", resources.ranks},
                 {"nodes", resources.nodes},
                 {"threads", resources.threads},
                 {"device", settings.cuda ? "cuda" : "cpu"},
                 {"precision", settings.ccsd.mixed && settings.method != Method::mp2 ? "mixed" : "double"},
                 {"torus", resources.placement ? resources.placement->torus().text() : "none"},
                 {"calibration", settings.calibration.value_or("off").string()},
                 {"blas", {{"kernel", blas_name()}, {"gflops", resources.gemm_rate * 1e-9}}},
                 {"memory_limit_bytes", resources.memory}});
  if (settings.cuda) extras["gpu"] = {{"name", resources.device_name}, {"memory_bytes", resources.device_bytes}};
  if (resources.placement) extras["process_grid"] = resources.placement->grid().sides();
}

void add_problem(Json& extras, const ProblemFacts& problem) {
  extras["reference"] = name_of(problem.reference);
  if (!problem.approximation.empty()) extras["approximation"] = problem.approximation;
  extras["orbitals"] = {{"frozen", problem.frozen},
                        {"occupied", problem.occupied},
                        {"virtual", problem.virtuals},
                        {"auxiliary", problem.auxiliary},
                        {"irreps", problem.irreps}};
}

void add_progress(Json& extras, const Results& results) {
  const TripleStatus triples = results.triples.value_or(TripleStatus{});
  extras.update({{"resumed_iterations", results.resumed_iterations},
                 {"resumed_triples_fraction", triples.resumed_fraction},
                 {"triples_error", triples.standard_error}});
  if (results.natural_orbital_correction) extras["natural_orbital_correction"] = *results.natural_orbital_correction;
  extras["iterations"] = list_of(results.history, [](const Iteration& iteration) {
    return Json{{"energy", iteration.energy},      {"energy_change", iteration.energy_change},
                {"residual", iteration.step_norm}, {"precision", precision_name(iteration.precision)},
                {"seconds", iteration.seconds},    {"flops", iteration.flops}};
  });
}

Json diagnostics_of(const NamedDiagnostics& diagnostics) {
  const auto convert = [](const NamedAmplitude& amplitude) {
    return Json{{"occupied", amplitude.occupied}, {"virtual", amplitude.virtuals}, {"value", amplitude.value}};
  };
  return {{"t1", diagnostics.t1},
          {"d1", diagnostics.d1},
          {"largest_singles", list_of(diagnostics.largest_singles, convert)},
          {"largest_doubles", list_of(diagnostics.largest_doubles, convert)}};
}

void add_stages(Json& extras, const std::vector<StageCost>& stages) {
  double flops = 0;
  double predicted = 0;
  double unplanned = 0;
  for (const StageCost& stage : stages) {
    flops += stage.flops;
    predicted += stage.predicted_flops;
    unplanned += stage.unplanned_flops;
  }
  extras.update({{"flops", flops}, {"flops_predicted", predicted}, {"flops_unplanned", unplanned}});
  extras["stages"] = list_of(stages, [](const StageCost& stage) {
    return Json{{"name", stage.name},
                {"seconds", stage.seconds},
                {"flops", stage.flops},
                {"flops_predicted", stage.predicted_flops},
                {"flops_unplanned", stage.unplanned_flops}};
  });
}

void add_profile(Json& extras, const Profile& profile) {
  extras["busy_seconds"] = profile.busy_seconds;
  extras["profile"] = list_of(profile.lines, [](const LineProfile& line) {
    return with_traffic({{"program", line.program},
                         {"text", line.text},
                         {"runs", line.runs},
                         {"seconds", line.seconds},
                         {"flops", line.flops}},
                        line);
  });
  extras["traffic"] = with_traffic({}, profile.traffic());
  extras["collectives"] = list_of(profile.collectives, [](const CollectiveUse& use) {
    return Json{
        {"operation", use.operation}, {"purpose", use.purpose}, {"algorithm", use.algorithm}, {"calls", use.calls}};
  });
}

void add_checkpoints(Json& extras, const CheckpointCosts& costs) {
  extras.update({{"checkpoint_writes", costs.writes},
                 {"checkpoint_bytes", costs.bytes_written},
                 {"checkpoint_seconds", costs.write_seconds},
                 {"checkpoint_read_seconds", costs.read_seconds}});
}

Json rates_of(const Sustained& run) {
  return {{"precision", precision_name(run.precision)}, {"seconds", run.seconds},
          {"predicted_seconds", run.predicted_seconds}, {"flops", run.flops},
          {"useful_flops", run.useful_flops},           {"useful_gflops", run.useful_rate() * 1e-9},
          {"gemm_gflops", run.gemm_rate * 1e-9},        {"share_of_gemm", run.useful_rate() / run.gemm_rate}};
}

void add_bench(Json& extras, const BenchFigures& figures) {
  if (figures.ccsd) extras["bench"]["ccsd"] = rates_of(*figures.ccsd);
  if (figures.triples) extras["bench"]["triples"] = rates_of(*figures.triples);
  extras["bench"]["collectives"] = list_of(figures.collectives, [](const TimedCollective& timed) {
    return Json{{"team", timed.team},
                {"operation", name_of(timed.collective)},
                {"algorithm", name_of(timed.algorithm)},
                {"block_bytes", timed.block_bytes},
                {"seconds", timed.seconds},
                {"predicted_seconds", timed.predicted_seconds},
                {"chosen", timed.chosen}};
  });
}

Json extras_of(const Results& results) {
  Json extras{{"status", name_of(results.status)}, {"job", results.settings.job.string()}};
  if (!results.settings.integrals.empty()) extras["integrals"] = results.settings.integrals.string();
  if (results.resources) add_resources(extras, *results.resources, results.settings);
  if (results.problem) add_problem(extras, *results.problem);
  if (results.plan) add_plan(extras, *results.plan, results);
  if (results.only_planned) {
    if (results.plan) extras["flops"] = results.plan->work().flops;
    return extras;
  }
  add_progress(extras, results);
  if (results.diagnostics) extras["diagnostics"] = diagnostics_of(*results.diagnostics);
  if (results.checkpoints) add_checkpoints(extras, *results.checkpoints);
  add_stages(extras, results.stages);
  if (results.profile) add_profile(extras, *results.profile);
  if (results.bench) add_bench(extras, *results.bench);
  if (results.bench && results.bench->triples) {
    extras["bench"]["triples"].update({{"energy", results.triples->value}, {"fraction", results.triples->fraction}});
  }
  if (results.joules) extras["joules"] = *results.joules;
  return extras;
}

Json document_of(const Results& results) {
  const bool success = results.status == Status::finished;
  Json document{{"success", success}};
  if (success && !results.only_planned && !results.bench) document["return_result"] = results.total_energy();
  if (!success) document["error"] = {{"error_type", name_of(results.status)}, {"error_message", results.message}};
  document["driver"] = "energy";
  document["model"]["method"] = name_of(results.settings.method);
  document["provenance"] = {{"creator", "torcc"},
                            {"version", version()},
                            {"routine", results.only_planned ? "plan"
                                        : results.bench      ? "bench"
                                                             : "run"},
                            {"hostname", host_name()},
                            {"wall_time", process_seconds()}};
  document["properties"] = properties_of(results);
  document["extras"] = extras_of(results);
  return document;
}

}  // namespace

const char* version() { return TORCC_VERSION; }

const char* name_of(Status status) {
  constexpr std::array names{"finished", "failed", "bad-input", "not-converged", "does-not-fit"};
  return status == Status::stopped ? "stopped" : names[static_cast<int>(status)];
}

ProblemFacts facts_of(const IntegralsHeader& header, const Orbitals& orbitals, const Spaces& spaces) {
  std::set<int> irreps;
  for (const OrbitalSet& spin : orbitals.spins) irreps.insert(spin.irreps.begin(), spin.irreps.end());
  return {header.reference,
          header.reference_energy,
          header.approximation,
          header.orbitals,
          std::ranges::count(header.spins.front().occupation, 1),
          std::ranges::count(header.spins.back().occupation, 1),
          orbitals.spins.front().frozen,
          spaces.occupied.size(),
          spaces.virtuals.size(),
          header.auxiliary,
          std::ssize(irreps)};
}

NamedDiagnostics name_orbitals(const Diagnostics& diagnostics, const Orbitals& orbitals) {
  const auto named = [&](const std::vector<Element>& elements, int excited) {
    std::vector<NamedAmplitude> amplitudes;
    for (const Element& element : elements) {
      NamedAmplitude& amplitude = amplitudes.emplace_back(NamedAmplitude{.value = element.value});
      for (int electron = 0; electron < excited; ++electron) {
        amplitude.occupied.push_back(orbitals.name(element.coordinates[2 * electron]));
        amplitude.virtuals.push_back(orbitals.name(element.coordinates[2 * electron + 1]));
      }
    }
    return amplitudes;
  };
  return {diagnostics.t1, diagnostics.d1, named(diagnostics.largest_singles, 1), named(diagnostics.largest_doubles, 2)};
}

double Results::total_energy() const {
  return problem->reference_energy + (ccsd ? ccsd : mp2)->total() + (triples && triples->finished ? triples->value : 0);
}

void write_results(const Results& results) {
  // Paths and messages may hold any bytes; JSON may not.
  const std::string text = document_of(results).dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
  const int cause = replace_file(results.settings.results, text);
  if (cause == 0) return;
  std::error_code ignored;
  const fs::path target = fs::weakly_canonical(results.settings.results, ignored);
  if (holds_finished_run(target)) fs::remove(target, ignored);  // On a full disk, no results beat stale ones.
  const bool wrong_path = cause == ENOENT || cause == EACCES || cause == ENOTDIR || cause == EROFS;
  fail(wrong_path ? Status::bad_input : Status::failed,
       "cannot write the results file {}: {}; set results to a path in a folder that can be written",
       results.settings.results.string(), std::strerror(cause));
}

bool holds_finished_run(const fs::path& results_file) {
  const Json document = Json::parse(std::ifstream(results_file), nullptr, false);
  return document.contains("return_result");
}

}  // namespace torcc
