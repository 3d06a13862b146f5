#pragma once

#include <functional>
#include <memory>

#include "plan/triple_memory.hpp"
#include "tensor/engine.hpp"

namespace torcc::triple {

/// Computes cells' tasks on a device, which it has to itself: products by GEMM, then the fused energy kernel.
class DeviceCells {
 public:
  /// `buffers` are the host's, for their precision and the sizes of panels.
  DeviceCells(Engine& engine, const Form& form, const Buffers& buffers, Device& device);
  ~DeviceCells();

  /// Queues the tasks, and returns the call that waits for their values. That lapses when two more have been started.
  std::function<std::vector<double>()> start(const Cell& cell, const std::vector<Size>& tasks);

  /// uniform_number(seed, task), drawn on the device.
  double random_number(std::uint64_t seed, Size task);

  [[nodiscard]] double assembly_flops() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace torcc::triple
