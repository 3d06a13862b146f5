#include "job/calibrate.hpp"

#include <algorithm>
#include <cmath>

#include "core/units.hpp"
#include "device/open.hpp"
#include "job/equipment.hpp"
#include "job/measure.hpp"
#include "job/report.hpp"
#include "job/self_test.hpp"
#include "kernel/blas_info.hpp"
#include "store/scratch.hpp"

namespace torcc {
namespace {

constexpr Size least_memory = Size{32} << 20, most_memory = Size{400} << 20;

/// What each rank may use for its measurements.
Size memory_for(const Resources& resources) {
  const Size memory = resources.spare_bytes_per_rank();
  if (memory >= least_memory * resources.threads) return memory;
  fail(Status::does_not_fit, "calibrate needs {} of memory a node, but the ceiling is {} (from {}); allow that much",
       format_bytes(resources.process_bytes() + least_memory * resources.threads * resources.ranks_per_node),
       format_bytes(resources.memory), resources.memory_source);
}

void self_test(const World& world, const Log& log) {
  log("\nSelf-test");
  check_blas(world);
  log("  BLAS is right in fp64 and fp32 ({}).", blas_name());
  check_one_sided(world);
  log("  One-sided MPI {}.", world.nodes() > 1  ? "is right between nodes"
                             : world.size() > 1 ? "is right within a node; run on two nodes to test the network"
                                                : "is not tested by one rank; run on two nodes for that");
}

/// One rank on each node at once, as nodes may share a file system.
void measure_scratch(const World& world, const Log& log, Calibration& calibration) {
  const Scratch& scratch = calibration.resources.scratch;
  constexpr Size least_room = Size{512} << 20;
  std::string obstacle = scratch.fault;
  if (obstacle.empty() && scratch.is_memory) obstacle = scratch.folder.string() + " lies in memory";
  if (obstacle.empty() && scratch.bytes_per_rank * calibration.resources.ranks_per_node < least_room) {
    obstacle = scratch.folder.string() + " is nearly full";
  }
  if (!obstacle.empty()) return log("\nThe disk is not measured: {}. Name another folder with --scratch.", obstacle);
  DiskSpeed speed;
  world.agree([&] {
    if (world.place_on_node(world.rank()) == 0) speed = measure_disk(scratch.folder);
  });
  calibration.set(&Rates::disk_read_bytes_per_second, world.sum(speed.read_rate) / world.nodes());
  calibration.set(&Rates::disk_write_bytes_per_second, world.sum(speed.write_rate) / world.nodes());
  calibration.set(&Rates::disk_request_seconds, world.sum(speed.request_seconds) / world.nodes());
}

void measure_device(const World& world, Calibration& calibration) {
  for (const Precision precision : {Precision::fp64, Precision::fp32}) {
    double rate = 0;
    world.agree([&] { rate = gemm_rate(*calibration.resources.device, precision); });
    calibration.set(precision == Precision::fp32 ? &Rates::device_flops_fp32 : &Rates::device_flops,
                    world.sum(rate) / world.size());
  }
}

void measure_reductions(const World& world, const Log& log, Size memory, Calibration& calibration) {
  world.agree([&] {
    calibration.rates.reductions = measure_reduction_rates(memory);
    calibration.reduction_trials = try_reductions(calibration.rates.reductions, memory);
  });
  log("\nReductions among threads, on sizes that their constants were not measured on");
  log("  {:<24}{:>10} {:>6} {:>13} {:>12}", "technique", "elements", "run", "predicted/ms", "measured/ms");
  int close = 0;
  for (const ReductionTrial& trial : calibration.reduction_trials) {
    log("  {:<24}{:10} {:6} {:13.3f} {:12.3f}", name_of(trial.technique), trial.shape.elements, trial.load.run,
        1e3 * trial.predicted_seconds, 1e3 * trial.seconds);
    close += std::abs(trial.predicted_seconds / trial.seconds - 1) <= 0.2 ? 1 : 0;
  }
  log("  {} of {} are predicted within 20%.", close, calibration.reduction_trials.size());
}

void log_rates(const Log& log, const Calibration& calibration) {
  log("\nRates\n  {:<30}{:>10} {:>10}", "constant", "here", "typical");
  for (const Rate& rate : all_rates()) {
    const bool measured = std::ranges::count(calibration.measured, rate.value) > 0;
    log("  {:<30}{:>10} {:10.3g}", rate.name, measured ? fmt::format("{:.3g}", calibration.rates.*rate.value) : "-",
        rate.typical);
  }
}

}  // namespace

void calibrate(const World& world, const Log& log, const Request& request) {
  const std::filesystem::path output = request.output.empty() ? "calibration.json" : request.output;
  world.agree([&] {
    if (world.is_root()) check_calibration_path(output);
  });
  Settings settings = request.settings;
  settings.calibration.reset();
  Calibration calibration{equip(world, settings)};
  const Resources& resources = calibration.resources;
  const Size memory = memory_for(resources);
  log("torcc {}: calibrating {}", version(), describe_layout(resources));
  self_test(world, log);

  measure_gemm(world, calibration);
  measure_moves(world, memory, calibration);
  measure_network(world, calibration);
  measure_scratch(world, log, calibration);
  if (settings.cuda) measure_device(world, calibration);
  // Only one rank with several threads ever sums into shared results.
  if (resources.ranks == 1 && resources.threads > 1)
    measure_reductions(world, log, std::min(memory, most_memory), calibration);
  log_rates(log, calibration);
  world.agree([&] {
    if (world.is_root()) write_calibration(calibration, output);
  });
  log("Wrote {}. Jobs take it through the key calibration, or through TORCC_CALIBRATION.", output.string());
}

}  // namespace torcc
