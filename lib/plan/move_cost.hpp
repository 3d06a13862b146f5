#pragma once

#include "plan/axis.hpp"
#include "plan/machine.hpp"
#include "plan/work.hpp"

namespace torcc {

/// Moves between blocks and a panel or another block, counted by what makes them slow.
struct Moves {
  double blocks = 0;                                ///< That are looked up.
  double pieces = 0;                                ///< Strided boxes: one a block, or one for each row of a triangle.
  double in_runs = 0, transposed = 0, strided = 0;  ///< Elements.
  double held = 0;     ///< The elements, of those, whose tensor keeps its precision in an fp32 run; by their bytes.
  double passing = 0;  ///< The other elements.

  [[nodiscard]] double elements() const { return in_runs + transposed + strided; }
  [[nodiscard]] double tensor_bytes(Precision precision) const {
    return held + passing * static_cast<double>(width(precision));
  }
  void add(const Moves& more, double times);
  /// Counts `elements` of a block with these strides. They are contiguous at the other end along `innermost`, which
  /// lists modes, the fastest last.
  void count(const Shape& shape, const Block& block, const Extents& strides, const std::vector<int>& innermost,
             double elements);
};

/// The share of accesses that go to memory when a node goes over so many bytes.
double miss_share(double footprint_bytes, const Machine& machine);
/// On one rank. `misses` is the miss share of the tensors; the other end is in the cache and in `precision`.
Work work_of(const Moves& moves, double misses, Precision precision, const Machine& machine);
/// Adds the time of one rank's messages, as far as they are not hidden behind its arithmetic. It waits for them `waits`
/// times.
void add_transfer_time(Work& work, double waits, const Machine& machine);
/// Adds what all ranks read and write, and its time as far as reading ahead and writing behind do not hide it.
void add_disk_time(Work& work, const Traffic& disk, const Machine& machine);
/// The share of a tensor that lies on other nodes.
double remote_share(const Machine& machine);

}  // namespace torcc
