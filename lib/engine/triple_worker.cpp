#include "engine/triple_worker.hpp"

#include <omp.h>

#include <atomic>
#include <future>

namespace torcc::triple {

Worker::Worker(Engine& engine, const Form& form, const Buffers& buffers, Device* device)
    : form_(form), buffers_(buffers) {
  if (device != nullptr) {
    device_.emplace(engine, form, buffers, *device);
    return;
  }
  panels_.emplace(engine, form, buffers);
  work_ = Buffer(buffers.threads * buffers.work * width(buffers.precision));
}

std::vector<double> Worker::compute(const Cell& cell, const std::vector<Size>& tasks) {
  Batch batch{.tasks = tasks};
  load(cell, batch);
  return run(batch, [] { return false; });
}

std::vector<Tally> Worker::drain(TaskQueue& queue, const Sampling& sampling, const Weights& weights,
                                 const std::function<bool()>& should_pause) {
  const auto start = [&](Range open) {
    return std::async(buffers_.prefetches && !device_ ? std::launch::async : std::launch::deferred, [&, open] {
      omp_set_num_threads(buffers_.threads);
      return prepare(open, sampling, weights);
    });
  };
  std::vector<Tally> tallies(sampling.buckets.size());
  for (Range open = queue.claim(); !open.empty(); open = queue.claim()) {
    for (std::future<Batch> next = start(open); next.valid();) {
      const Batch batch = next.get();
      if (batch.end < open.end) next = start({batch.end, open.end});
      // A device gets the next batch before anyone waits for this one, so that it is never idle.
      if (device_ && next.valid()) next.wait();
      const std::vector<double> values = run(batch, should_pause);
      for (std::size_t n = 0; n < values.size(); ++n) {
        sampling.buckets[batch.buckets[n]].add(values[n], batch.task_flops, tallies[batch.buckets[n]]);
      }
      queue.finish(values.size() < batch.tasks.size() ? batch.tasks[values.size()] : batch.end);
      if (should_pause()) return tallies;
    }
  }
  return tallies;
}

Worker::Batch Worker::prepare(Range open, const Sampling& sampling, const Weights& weights) {
  Batch batch{.end = open.begin};
  while (batch.end < open.end) {
    const Cell cell = form_.grid().cell_of(batch.end);
    const Range tasks{batch.end, std::min(cell.tasks.end, open.end)};
    batch.end = tasks.end;
    batch.task_flops = form_.task_flops(cell);
    if (batch.task_flops == 0) continue;
    const std::vector<double> of_cell = sampling.buckets.size() > 1 ? weights.of(cell) : std::vector<double>();
    for (Size task = tasks.begin; task < tasks.end; ++task) {
      const int bucket = of_cell.empty() ? 0 : sampling.bucket_of(bin_of(of_cell[task - cell.tasks.begin]));
      const bool is_wanted = device_ ? sampling.takes(device_->random_number(sampling.seed, task), bucket)
                                     : sampling.in_this_round(task, bucket);
      if (!is_wanted) continue;
      batch.tasks.push_back(task);
      batch.buckets.push_back(bucket);
    }
    if (batch.tasks.empty()) continue;
    load(cell, batch);
    break;
  }
  return batch;
}

void Worker::load(const Cell& cell, Batch& batch) {
  if (device_) {
    batch.from_device = device_->start(cell, batch.tasks);
  } else {
    batch.program.emplace(form_, cell, *panels_);
  }
}

std::vector<double> Worker::run(const Batch& batch, const std::function<bool()>& should_pause) {
  if (batch.from_device) return batch.from_device();
  std::vector<double> values(batch.tasks.size());
  std::atomic<std::size_t> taken = 0;
  std::atomic<bool> paused = false;
#pragma omp parallel num_threads(buffers_.threads)
  {
    const int thread = omp_get_thread_num();
    const Reals work = Reals(work_.data(), buffers_.precision) + thread * buffers_.work;
    for (std::size_t n = 0; !paused && (n = taken++) < values.size();) {
      values[n] = batch.program->compute(batch.tasks[n], work);
      if (thread == 0 && should_pause()) paused = true;
    }
  }
  values.resize(std::min(values.size(), taken.load()));
  return values;
}

}  // namespace torcc::triple
