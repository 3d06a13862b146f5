#include "job/report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "core/process.hpp"
#include "core/units.hpp"
#include "kernel/blas_info.hpp"
#include "topology/placement.hpp"

namespace torcc {
namespace {

double gflops(double flops, double seconds) { return seconds > 0 ? flops / seconds * 1e-9 : 0; }
void item(const Log& log, std::string_view label, std::string_view text) { log("  {:<14}{}", label, text); }

void log_profile(const Log& log, const Profile& profile) {
  double total = 0;
  for (const LineProfile& line : profile.lines) total += line.seconds;
  if (total == 0) return;
  log("\nProfile (lines above 0.5% of the time; the results file has all)");
  log("  {:>9} {:>6} {:>5} {:>8} {:>10} {:>10}  {}", "seconds", "share", "runs", "GFlop/s", "moved", "packed", "line");
  for (const LineProfile& line : profile.lines) {
    if (line.seconds < 0.005 * total) continue;
    log("  {:9.3f} {:5.1f}% {:5} {:8.1f} {:>10} {:>10}  {}{}{}", line.seconds, 100 * line.seconds / total, line.runs,
        gflops(line.flops, line.seconds), format_bytes(line.remote_bytes), format_bytes(line.packed_bytes),
        line.program, line.text.empty() ? "" : ": ", line.text);
  }
  if (profile.busy_seconds.size() < 2) return;
  const auto [least, most] = std::ranges::minmax(profile.busy_seconds);
  log("  The ranks were busy for between {} and {}.", format_duration(least), format_duration(most));
}

void log_traffic(const Log& log, const Profile& profile) {
  const Traffic all = profile.traffic();
  if (all.packed_bytes == 0) return;
  log("\nData moved by the equations");
  item(log, "In memory", fmt::format("{} packed and summed", format_bytes(all.packed_bytes)));
  if (all.remote_bytes > 0) {
    item(log, "Between ranks",
         fmt::format("{} in {:.0f} messages{}", format_bytes(all.remote_bytes), all.messages,
                     all.hop_bytes > 0 ? fmt::format("; hop-bytes: {}", format_bytes(all.hop_bytes)) : ""));
  }
  if (all.disk_read_bytes + all.disk_written_bytes > 0) {
    item(
        log, "Disk",
        fmt::format("{} read and {} written", format_bytes(all.disk_read_bytes), format_bytes(all.disk_written_bytes)));
  }
  if (all.device_bytes > 0) item(log, "GPU", fmt::format("{} there and back", format_bytes(all.device_bytes)));
  for (const CollectiveUse& use : profile.collectives) {
    item(log, "Collective",
         fmt::format("{} of {}: {}, {}", use.operation, use.purpose, use.algorithm, counted(use.calls, "call")));
  }
}

void log_stages(const Log& log, const Results& results) {
  log("\nTime");
  for (const StageCost& stage : results.stages) {
    log("  {:<24}{:>12} {:>12} {:9.1f} GFlop/s", stage.name, format_duration(stage.seconds),
        format_count(stage.flops, "Flop"), gflops(stage.flops, stage.seconds));
  }
  if (results.checkpoints && results.checkpoints->writes > 0) {
    log("  {:<24}{:>12} {:>12}", "of these, " + counted(results.checkpoints->writes, "save"),
        format_duration(results.checkpoints->write_seconds), format_bytes(results.checkpoints->bytes_written));
  }
  log("  {:<24}{:>12}", "whole job", format_duration(process_seconds()));
  if (results.joules) log("  The hosts' processors and memory used {}.", format_count(*results.joules, "J"));
}

void log_diagnostics(const Log& log, const NamedDiagnostics& diagnostics, Reference reference) {
  log("\nDiagnostics\n  T1 {:.5f}    D1 {:.5f}", diagnostics.t1, diagnostics.d1);
  if (reference == Reference::rhf && (diagnostics.t1 > 0.02 || diagnostics.d1 > 0.05)) {
    log("  T1 above 0.02 or D1 above 0.05 suggests that one determinant is a poor reference.");
  }
  for (const auto* amplitudes : {&diagnostics.largest_singles, &diagnostics.largest_doubles}) {
    if (amplitudes->empty()) continue;
    log("  Largest {}", amplitudes == &diagnostics.largest_singles ? "singles" : "doubles");
    for (const NamedAmplitude& amplitude : *amplitudes) {
      log("    {:10.6f}   {} -> {}", amplitude.value, fmt::join(amplitude.occupied, " "),
          fmt::join(amplitude.virtuals, " "));
    }
  }
}

void energy(const Log& log, std::string_view label, double value) { log("  {:<34}{:20.10f}", label, value); }

void log_method(const Log& log, const std::string& method, const CorrelationEnergy& parts, double reference) {
  energy(log, method + " correlation", parts.total());
  energy(log, "  same spin", parts.same_spin);
  energy(log, "  opposite spin", parts.opposite_spin);
  if (std::abs(parts.singles) >= 5e-11) energy(log, "  singles", parts.singles);
  energy(log, method + " total", reference + parts.total());
}

void log_energies(const Log& log, const Results& results) {
  const ProblemFacts& problem = *results.problem;
  log("\nEnergies in Eh{}", problem.approximation.empty() ? "" : " (" + problem.approximation + ")");
  energy(log, "Reference", problem.reference_energy);
  if (results.natural_orbital_correction) {
    energy(log, "Dropped orbitals, included below", *results.natural_orbital_correction);
  }
  log_method(log, "MP2", *results.mp2, problem.reference_energy);
  if (results.ccsd) log_method(log, "CCSD", *results.ccsd, problem.reference_energy);
  if (!results.triples) return;
  energy(log, "(T) correction", results.triples->value);
  if (results.triples->standard_error > 0) energy(log, "  standard error", results.triples->standard_error);
  energy(log, "CCSD(T) correlation", results.ccsd->total() + results.triples->value);
  energy(log, "CCSD(T) total", results.total_energy());
}

}  // namespace

std::string counted(Size count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_layout(const Resources& resources) {
  return fmt::format("{} of {} on {}{}", counted(resources.ranks, "rank"), counted(resources.threads, "thread"),
                     counted(resources.nodes, "node"),
                     resources.oversubscribed ? "; that is more threads than cores, which is slow" : "");
}

void log_setup(const Log& log, const Settings& settings, const Resources& resources) {
  log("torcc {}: {} for {}\n\nSet-up", version(), boost::to_upper_copy(std::string(name_of(settings.method))),
      settings.job.empty() ? "a benchmark" : settings.job.string());
  item(log, "Layout", describe_layout(resources));
  item(log, "BLAS", fmt::format("{}: {:.0f} GFlop/s a rank in fp64", blas_name(), resources.gemm_rate * 1e-9));
  if (resources.placement) item(log, "Torus", resources.placement->description());
  if (settings.cuda)
    item(log, "Device",
         fmt::format("{}, with {} for each rank", resources.device_name, format_bytes(resources.device_bytes)));
  item(log, "Cost model", settings.calibration ? "calibrated by " + settings.calibration->string() : "typical rates");
  if (settings.method != Method::mp2) {
    item(log, "Precision", settings.ccsd.mixed ? "mixed: fp32 products, ending on an fp64 residual" : "double");
    item(log, "Convergence",
         fmt::format(
             "energy to {:g} Eh and residual to {:g} in at most {}{}", settings.ccsd.energy_tolerance,
             settings.ccsd.amplitude_tolerance, counted(settings.ccsd.max_iterations, "iteration"),
             settings.ccsd.level_shift > 0 ? fmt::format(", shifted by {:g} Eh", settings.ccsd.level_shift) : ""));
  }
  item(log, "Checkpoint", settings.checkpoint ? settings.checkpoint->string() : "off");
  if (!settings.results.empty()) item(log, "Results", settings.results.string());
  if (!settings.integrals.empty()) item(log, "Integrals", settings.integrals.string());
}

void log_problem(const Log& log, const IntegralsHeader& header, const std::vector<std::string>& description) {
  log("\nOrbitals");
  if (!header.origin.empty()) log("  {}", header.origin);
  for (const std::string& line : description) log("  {}", line);
}

void log_iteration_heading(const Log& log) {
  log("\nCCSD\n  {:>4} {:>18} {:>10} {:>9} {:>5} {:>9} {:>8} {:>12}", "iter", "correlation/Eh", "change", "residual",
      "bits", "seconds", "GFlop/s", "time left");
}

void log_iteration(const Log& log, const std::vector<Iteration>& history, const CcsdSettings& settings) {
  const Iteration& last = history.back();
  const std::optional<int> left = iterations_left(history, settings);
  log("  {:4} {:18.10f} {:10.2e} {:9.2e} {:5} {:9.2f} {:8.1f} {:>12}", history.size(), last.energy, last.energy_change,
      last.step_norm, 8 * width(last.precision), last.seconds, gflops(last.flops, last.seconds),
      left ? format_duration(*left * last.seconds) : "");
}

void log_triples(const Log& log, const TripleStatus& status) {
  log("  {:5.1f}% {:18.10f} Eh{} {:8.1f} GFlop/s{}", 100 * status.fraction, status.value,
      status.standard_error > 0 ? fmt::format(" +- {:.1e}", status.standard_error) : "",
      gflops(status.flops, status.seconds),
      status.finished ? "" : ", " + format_duration(status.seconds_left) + " left");
}

void log_costs(const Log& log, const Results& results) {
  if (results.profile) log_profile(log, *results.profile);
  if (results.profile) log_traffic(log, *results.profile);
  log_stages(log, results);
}

void log_summary(const Log& log, const Results& results) {
  log_costs(log, results);
  if (results.diagnostics) log_diagnostics(log, *results.diagnostics, results.problem->reference);
  log_energies(log, results);
}

}  // namespace torcc
