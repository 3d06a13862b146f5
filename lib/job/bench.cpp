#include "job/bench.hpp"

#include <algorithm>
#include <cmath>

#include "core/buffer.hpp"
#include "core/stopwatch.hpp"
#include "core/units.hpp"
#include "device/open.hpp"
#include "job/calculation.hpp"
#include "job/equipment.hpp"
#include "job/job_stages.hpp"
#include "job/report.hpp"
#include "job/synthetic.hpp"
#include "kernel/gemm.hpp"

namespace torcc {
namespace {

void check_problem(const BenchSettings& bench) {
  const bool has_any = bench.occupied + bench.virtuals + bench.auxiliary > 0;
  const bool has_all = std::min({bench.occupied, bench.virtuals, bench.auxiliary}) > 0;
  if (!has_all && (has_any || !bench.collectives)) {
    fail(Status::bad_input,
         "bench needs all of --occupied, --virtual and --auxiliary, as in --occupied 20 --virtual 120 --auxiliary 400, "
         "or else --collectives");
  }
  if (bench.occupied + bench.virtuals > most_orbitals) {
    fail(Status::bad_input, "--occupied and --virtual add up to {} orbitals; the limit is {}",
         bench.occupied + bench.virtuals, most_orbitals);
  }
}

/// The best rate of a large square product on this rank, while the others do the same.
double host_gemm_rate(const World& world, const Resources& resources, Precision precision) {
  const auto order_that_fits = static_cast<Size>(std::sqrt(std::max<Size>(resources.spare_bytes_per_rank(), 0) / 16));
  const Size n = std::clamp<Size>(order_that_fits, 256, 64 * std::lround(16 * std::cbrt(resources.threads)));
  const Buffer buffer(2 * n * n * width(precision));
  const Reals factor(buffer.data(), precision);
  factor.visit([&](auto* values) { std::fill_n(values, n * n, 0.5); });
  double best = HUGE_VAL;
  for (int trial = 0; trial < 3; ++trial) {
    world.barrier();
    const Stopwatch watch;
    gemm(n, n, n, 1, {factor, n}, {factor, n}, 0, {factor + n * n, n});
    best = std::min(best, watch.seconds());
  }
  return 2.0 * n * n * n / best;
}

double total_gemm_rate(const World& world, const Resources& resources, Precision precision) {
  double rate = 0;
  if (resources.device) world.agree([&] { rate = gemm_rate(*resources.device, precision); });
  return world.sum(resources.device ? rate : host_gemm_rate(world, resources, precision));
}

/// The terms of the sixth order and those in o²v²N, with all of their symmetry used. Assembling ladder integrals is
/// not useful, as it could be stored.
double useful_flops_of_iteration(double o, double v, double n) {
  return o * o * v * v * ((o + v) * (o + v) / 2 + 6 * o * v + 5 * n);
}

/// The customary count.
double useful_flops_of_triples(double o, double v) { return 2 * std::pow(o * v, 3) * (o + v); }

/// The median iteration of those after the first, which also makes integrals, in the precision of the second.
Sustained typical_iteration(const Results& results, const BenchSettings& bench) {
  const std::vector<Iteration>& history = results.history;
  const int first = history.size() > 1 ? 1 : 0;
  std::vector<int> alike;
  for (int number = first; number < std::ssize(history); ++number) {
    if (history[number].precision == history[first].precision) alike.push_back(number);
  }
  std::ranges::sort(alike, {}, [&](int number) { return history[number].seconds; });
  const int median = alike[(alike.size() - 1) / 2];
  const Iteration& iteration = history[median];
  const Work planned =
      iteration_work(*results.plan->find(ccsd_stage), median, results.plan->diis_size, iteration.precision);
  return {iteration.precision, iteration.seconds, expected_seconds(planned, *results.resources), iteration.flops,
          useful_flops_of_iteration(bench.occupied, bench.virtuals, bench.auxiliary)};
}

Sustained stretch_of_triples(const Results& results, const BenchSettings& bench) {
  const TripleStatus& status = *results.triples;
  return {status.precision, status.seconds,
          status.fraction * expected_seconds(results.plan->find(triples_stage)->work, *results.resources), status.flops,
          status.fraction * useful_flops_of_triples(bench.occupied, bench.virtuals)};
}

void log_rates(const Log& log, const Results& results) {
  log("\nSustained rates of all ranks, in GFlop/s\n  {:<18}{:>5} {:>11} {:>11} {:>10} {:>10} {:>10} {:>14}", "", "bits",
      "time", "predicted", "executed", "useful", "GEMM", "useful / GEMM");
  const auto row = [&](std::string_view name, const Sustained& run) {
    log("  {:<18}{:5} {:>11} {:>11} {:10.1f} {:10.1f} {:10.1f} {:13.0f}%", name, 8 * width(run.precision),
        format_duration(run.seconds), format_duration(run.predicted_seconds), 1e-9 * run.flops / run.seconds,
        1e-9 * run.useful_rate(), 1e-9 * run.gemm_rate, 100 * run.useful_rate() / run.gemm_rate);
  };
  const BenchFigures& figures = *results.bench;
  if (figures.ccsd) row("CCSD iteration", *figures.ccsd);
  if (figures.triples) row(fmt::format("{:.3g}% of (T)", 100 * results.triples->fraction), *figures.triples);
}

void time_equations(const World& world, const Log& log, const BenchSettings& bench, Results& results) {
  const Resources& resources = *results.resources;
  const Settings& settings = results.settings;
  const double fp64_rate = total_gemm_rate(world, resources, Precision::fp64);
  const double fp32_rate = settings.ccsd.mixed ? total_gemm_rate(world, resources, Precision::fp32) : 0;
  const auto beside_gemm = [&](Sustained run) {
    run.gemm_rate = run.precision == Precision::fp32 ? fp32_rate : fp64_rate;
    return run;
  };
  Restart restart(world, log, settings, [](const Error&) {});
  calculate(world, log, restart, results,
            {synthetic_integrals(bench.occupied, bench.virtuals, bench.auxiliary, settings.seed, resources.device),
             bench.triples_seconds});
  log_costs(log, results);
  if (!results.history.empty()) results.bench->ccsd = beside_gemm(typical_iteration(results, bench));
  if (results.triples) results.bench->triples = beside_gemm(stretch_of_triples(results, bench));
  if (results.bench->ccsd) log_rates(log, results);
}

}  // namespace

void bench(const World& world, const Log& log, const BenchSettings& bench, Results& results) {
  check_problem(bench);
  Settings& settings = results.settings;
  settings.checkpoint.reset();
  settings.ccsd.max_iterations = bench.iterations;
  // The schedules need some shape.
  if (bench.collectives && bench.occupied == 0 && !settings.torus) settings.torus = Torus({world.nodes()});
  if (bench.collectives && !settings.torus) {
    fail(Status::bad_input, "--collectives beside a problem needs --torus; give it, or time them in two runs");
  }
  const Resources& resources = results.resources.emplace(equip(world, settings));
  if (bench.occupied > 0) log_setup(log, settings, resources);
  if (bench.collectives) {
    results.bench->collectives = time_collectives(world, log, *resources.placement, resources.spare_bytes_per_rank());
  }
  if (bench.occupied > 0) time_equations(world, log, bench, results);
}

}  // namespace torcc
