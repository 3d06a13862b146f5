#include "engine/triple_run.hpp"

#include <cmath>
#include <numeric>

#include "core/stopwatch.hpp"
#include "engine/triple_worker.hpp"
#include "plan/triple_device_memory.hpp"
#include "plan/triple_progress.hpp"

namespace torcc {
namespace {

using namespace triple;

/// The most that fp32 may be expected to add to an exact sum. A sampled one allows a hundredth of its own error.
constexpr double fp32_tolerance = 1e-8;
constexpr Size guard_tasks = 8;
/// Between looks at the root's counter of halts.
constexpr double seconds_between_polls = 0.05;

TripleStatus status_of(const Progress& progress, const TripleSettings& settings) {
  const Tally total = progress.total();
  const bool is_complete = progress.remaining.empty() && progress.sampling.planned_share() == 1;
  return {.finished = progress.is_finished(settings),
          .value = progress.sampling.is_exact() ? total.sum.value() : progress.latest.value,
          .standard_error = progress.latest.standard_error,
          .fraction = is_complete ? 1 : total.flops / progress.total_flops,
          .precision = progress.precision};
}

/// The error that fp32 would give the whole sum, scaled up from a few tasks around the heaviest.
double fp32_error(Engine& engine, const Form& form, const Buffers& fp64, Device* device, const Weights& weights,
                  const Weights::Census& census) {
  const Cell cell = form.grid().cell_of(census.heaviest);
  const std::vector<double> of_cell = weights.of(cell);
  std::vector<Size> tasks(cell.tasks.size());
  std::iota(tasks.begin(), tasks.end(), cell.tasks.begin);
  const auto weight = [&](Size task) { return of_cell[task - cell.tasks.begin]; };
  std::ranges::stable_sort(tasks, std::greater(), weight);
  tasks.resize(std::min(std::ssize(tasks), guard_tasks));

  const std::vector<double> right = Worker(engine, form, fp64, device).compute(cell, tasks);
  const std::vector<double> rough =
      Worker(engine, form, least_buffers(form, Precision::fp32, fp64.threads), device).compute(cell, tasks);
  double error = 0;
  double sampled_weight = 0;
  for (std::size_t n = 0; n < tasks.size(); ++n) {
    error += rough[n] - right[n];
    sampled_weight += weight_of(bin_of(weight(tasks[n])));
  }
  return std::abs(error) * census.total_weight / sampled_weight;
}

}  // namespace

std::optional<TripleStatus> finished_triples(const TripleSum& sum, const TripleSettings& settings,
                                             std::span<const double> progress) {
  const auto saved = Progress::decoded(progress, Grid(sum).task_count(), settings);
  if (!saved || !saved->is_finished(settings)) return std::nullopt;
  TripleStatus status = status_of(*saved, settings);
  status.resumed_fraction = status.fraction;
  return status;
}

struct TripleRun::State {
  State(Engine& engine, const World& world, const Machine& machine, const TripleSum& sum,
        const TripleSettings& settings, std::span<const double> numbers)
      : world(world), settings(settings), device(machine.device), form(sum), queue(world) {
    const MemoryPlan memory(form, settings, machine);
    if (device) DeviceBuffers::require(form, memory.least_fp64, machine.device_bytes);
    engine.enter(memory.stage);
    weights.emplace(engine, world, form);
    const auto saved = Progress::decoded(numbers, form.grid().task_count(), settings);
    progress = saved ? *saved : begin(engine, memory);
    worker.emplace(engine, form, progress.precision == Precision::fp32 ? memory.fp32 : memory.fp64, device.get());
    queue.fill(progress.remaining);
    resumed_fraction = saved ? status_of(progress, settings).fraction : 0;
    resumed_flops = progress.total().flops;
    update_status();
  }

  [[nodiscard]] Progress begin(Engine& engine, const MemoryPlan& memory) const {
    const Weights::Census census = weights->census(world);
    const Size tasks = form.grid().task_count();
    Progress fresh{.task_count = tasks, .total_flops = form.total_flops()};
    fresh.sampling =
        settings.target_error > 0 ? Sampling::stratified(census.counts, settings.seed) : Sampling::exact(tasks);
    if (fresh.total_flops > 0) fresh.remaining = {{0, tasks}};
    bool fp32_will_do = settings.mixed;
    if (settings.mixed && fresh.total_flops > 0 && world.is_root()) {
      fp32_will_do = fp32_error(engine, form, memory.least_fp64, device.get(), *weights, census) <= fp32_tolerance;
    }
    world.broadcast_value(fp32_will_do);
    fresh.precision = fp32_will_do ? Precision::fp32 : Precision::fp64;
    return fresh;
  }

  /// Works on the present round, or starts the next.
  void work(const std::function<bool()>& should_pause) {
    if (progress.remaining.empty()) {
      progress.sampling.start_round(settings.target_error);
      progress.remaining = {{0, progress.task_count}};
      queue.fill(progress.remaining);
    }
    const Stopwatch working;
    std::vector<Tally> tallies = worker->drain(queue, progress.sampling, *weights, should_pause);
    progress.remaining = queue.unfinished();
    static_assert(std::is_trivially_copyable_v<Tally> && sizeof(Tally) % sizeof(double) == 0);
    world.sum({&tallies.front().count, tallies.size() * sizeof(Tally) / sizeof(double)});
    for (std::size_t n = 0; n < tallies.size(); ++n) progress.sampling.buckets[n].tally += tallies[n];
    if (progress.remaining.empty()) progress.latest = progress.sampling.estimate();
    working_seconds += working.seconds();
  }

  void update_status() {
    status = status_of(progress, settings);
    status.resumed_fraction = resumed_fraction;
    status.planned_flops = progress.total().flops - resumed_flops;
    status.flops = status.planned_flops + world.sum(worker->assembly_flops());
    std::array seconds{clock.seconds(), working_seconds};
    world.max(seconds);
    status.seconds = seconds[0];
    const double left = std::max(0.0, progress.sampling.planned_share() - status.fraction);
    const double done = status.fraction - resumed_fraction;
    if (!status.finished && done > 0) status.seconds_left = seconds[1] * left / done;
  }

  Stopwatch clock;
  World world;
  TripleSettings settings;
  std::shared_ptr<Device> device;
  Form form;
  TaskQueue queue;
  std::optional<Weights> weights;
  std::optional<Worker> worker;
  Progress progress;
  TripleStatus status;
  double resumed_fraction = 0, resumed_flops = 0, working_seconds = 0;
};

TripleRun::TripleRun(Engine& engine, const World& world, const Machine& machine, const TripleSum& sum,
                     const TripleSettings& settings, std::span<const double> progress)
    : state_(std::make_unique<State>(engine, world, machine, sum, settings, progress)) {}

TripleRun::~TripleRun() = default;

const TripleStatus& TripleRun::advance(double seconds, const std::function<bool()>& should_stop) {
  State& state = *state_;
  state.world.broadcast_value(seconds);
  const Stopwatch slice;
  bool paused = false;
  double next_poll = seconds_between_polls;
  const auto should_pause = [&] {
    if (paused) return true;
    const double now = slice.seconds();
    if (should_stop && should_stop()) {
      state.queue.halt();
      return paused = true;
    }
    if (now >= next_poll) {
      next_poll = now + seconds_between_polls;
      paused = state.queue.is_halted();
    }
    return paused = paused || now >= seconds;
  };
  while (!state.progress.is_finished(state.settings) && !state.world.any(paused)) state.work(should_pause);
  state.update_status();
  return state.status;
}

const TripleStatus& TripleRun::status() const { return state_->status; }

std::vector<double> TripleRun::progress() const { return state_->progress.encoded(); }

}  // namespace torcc
