#pragma once

#include <functional>
#include <memory>

#include "comm/world.hpp"
#include "engine/profile.hpp"
#include "plan/machine.hpp"
#include "tensor/engine.hpp"

namespace torcc {

/// The engine that spreads blocks over all ranks, and runs each stage's plan on the machine's back end. Making and
/// destroying it are collective.
class BlockEngine final : public Engine {
 public:
  /// `should_stop` is polled during interruptible programs. It must be cheap and must not communicate.
  BlockEngine(const World& world, const Machine& machine, std::function<bool()> should_stop = {});
  ~BlockEngine() override;

  void enter(const Stage& stage) override;
  void run(const Program& program, Precision precision) override;
  void read(const Tensor& tensor, const Box& box, std::span<double> values) override;
  void write(const Tensor& tensor, const Box& box, std::span<const double> values) override;
  void synchronize() override;
  std::vector<Element> largest(const Tensor& tensor, int count) override;
  double flops() override;

  /// On a machine with a disk, takes the space for each rank's files now, or refuses with Status::does_not_fit.
  void reserve_disk(Size bytes);
  [[nodiscard]] Profile profile() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace torcc
