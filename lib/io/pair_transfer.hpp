#pragma once

#include <functional>

#include "comm/world.hpp"
#include "io/pair_layout.hpp"
#include "tensor/engine.hpp"

namespace torcc {

/// Moves doubles T(i,a,j,b) between an engine's tiles and a PairLayout's records, in bounded buffers. No call is
/// collective; together the ranks' calls cover the tensor once.
class PairTransfer {
 public:
  /// The pairs of i with each of `js`. Their records are consecutive.
  struct Batch {
    Size i = 0;
    Range js;
    [[nodiscard]] Range records() const { return {PairLayout::record(i, js.begin), PairLayout::record(i, js.end)}; }
  };
  /// A part of one pair's matrix, in memory.
  struct Patch {
    Size i = 0, j = 0;
    Range rows, columns;
    double* values = nullptr;
    Size stride = 0;
    double& operator()(Size a, Size b) const { return values[(a - rows.begin) * stride + b - columns.begin]; }
  };

  PairTransfer(const World& world, Engine& engine, const Spaces& spaces);
  /// The most that it and its caller's buffers for records take on a rank.
  static Size bytes(const Spaces& spaces);

  [[nodiscard]] const PairLayout& layout() const { return layout_; }

  /// This rank's share.
  [[nodiscard]] std::vector<Batch> batches() const;
  /// Sets `records` to the batch's records of `doubles`.
  void gather(const Tensor& doubles, const Batch& batch, std::vector<double>& records);
  /// Writes `doubles`. Each patch starts as zero, and `fill` changes it.
  void scatter(const Tensor& doubles, const std::function<void(const Patch&)>& fill);

 private:
  void scatter_row(const Tensor& doubles, Size i, const Tile& js, const std::function<void(const Patch&)>& fill);
  [[nodiscard]] Box box(Size i, Range rows, Range js, Range columns) const;

  World world_;
  Engine& engine_;
  Spaces spaces_;
  PairLayout layout_;
  Size capacity_;
  std::vector<double> dense_;
};

}  // namespace torcc
