#pragma once

#include <span>

#include "tensor/program.hpp"

namespace torcc {

/// A range of coordinates for each mode. Coordinates are those of the whole space, so virtual ones start after the
/// occupied ones.
using Box = std::vector<Range>;

/// All of a tensor.
Box whole(const Tensor& tensor);
Size volume(const Box& box);

struct Element {
  Extents coordinates{};
  double value = 0;
};

/// Holds tensors and runs programs on them. Calls are collective unless they say otherwise.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  /// Frees the tensors that `stage` does not hold, keeps those that it does, makes its new ones (zero), and plans its
  /// programs.
  virtual void enter(const Stage& stage) = 0;
  /// Runs a program of the stage, or any other that has only sums and dots of held tensors. Products and
  /// intermediates take `precision`. An interrupted program throws an Error with Status::stopped.
  virtual void run(const Program& program, Precision precision) = 0;

  /// Not collective. Copies any box of a held tensor to dense row-major memory, derived and vanishing blocks included.
  virtual void read(const Tensor& tensor, const Box& box, std::span<double> values) = 0;
  /// Not collective. Sets the stored elements in a box of a held tensor, and ignores the others. In all modes but the
  /// first the box must end on tile edges.
  virtual void write(const Tensor& tensor, const Box& box, std::span<const double> values) = 0;
  /// Must stand between reads or writes and any later program, or read, that touches the same elements.
  virtual void synchronize() = 0;

  /// The stored elements of greatest magnitude, greatest first.
  virtual std::vector<Element> largest(const Tensor& tensor, int count) = 0;
  /// Operations in products so far, over all ranks.
  virtual double flops() = 0;
};

}  // namespace torcc
