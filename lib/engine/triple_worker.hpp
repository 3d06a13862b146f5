#pragma once

#include <functional>

#include "engine/task_queue.hpp"
#include "engine/triple_cell.hpp"
#include "engine/triple_device.hpp"
#include "engine/triple_weights.hpp"
#include "plan/triple_sampling.hpp"

namespace torcc::triple {

/// Computes tasks on one rank's threads or its device, in the precision of its buffers. It is not collective.
class Worker {
 public:
  Worker(Engine& engine, const Form& form, const Buffers& buffers, Device* device = nullptr);

  /// The values of some of one cell's tasks.
  std::vector<double> compute(const Cell& cell, const std::vector<Size>& tasks);

  /// Computes this round's tasks from the queue until it is empty or `should_pause`, which one thread polls between
  /// tasks. Returns a tally for each bucket.
  std::vector<Tally> drain(TaskQueue& queue, const Sampling& sampling, const Weights& weights,
                           const std::function<bool()>& should_pause);

  [[nodiscard]] double assembly_flops() const { return device_ ? device_->assembly_flops() : panels_->flops(); }

 private:
  /// The tasks of one cell that a round wants.
  struct Batch {
    Size end = 0;  ///< Of the tasks looked at.
    std::vector<Size> tasks;
    std::vector<int> buckets;
    double task_flops = 0;
    std::optional<CellProgram> program;
    std::function<std::vector<double>()> from_device;
  };
  Batch prepare(Range open, const Sampling& sampling, const Weights& weights);
  void load(const Cell& cell, Batch& batch);
  /// The values of the first so many tasks.
  std::vector<double> run(const Batch& batch, const std::function<bool()>& should_pause);

  const Form& form_;
  Buffers buffers_;
  std::optional<DeviceCells> device_;
  // Without a device.
  std::optional<PanelCache> panels_;
  Buffer work_;
};

}  // namespace torcc::triple
