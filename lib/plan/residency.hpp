#pragma once

#include <map>
#include <set>

#include "plan/distribution.hpp"
#include "plan/machine.hpp"
#include "tensor/program.hpp"

namespace torcc {

/// Elements of a tensor that a rank reads and writes.
struct Moved {
  double read = 0, written = 0;

  void add(const Moved& more, double times = 1) { *this = {read + times * more.read, written + times * more.written}; }
};
using MovedByTensor = std::map<Tensor, Moved>;

/// Where an intermediate starts in a rank's scratch window or file. Those that never live together overlap.
struct Spot {
  bool on_disk = false;
  Size offset = 0;  ///< Bytes.
};
using Spots = std::map<Tensor, Spot>;

/// Where the tensors of a stage are, and the bytes that they take of each rank.
struct Residence {
  std::set<Tensor> held_on_disk;
  /// By program and precision: more intermediates fit in memory in fp32.
  std::vector<std::array<Spots, 2>> intermediates;
  Size held_bytes = 0, scratch_bytes = 0;
  Size held_file_bytes = 0, scratch_file_bytes = 0;
  double disk_seconds = 0;  ///< Of one run of each program.
};

/// Decides what stays in memory.
class Residency {
 public:
  Residency(const Stage& stage, const Machine& machine, Distributions& distributions);

  [[nodiscard]] Residence in_memory() const;
  /// Keeps in `budget` bytes what is moved most for its size. `moved` is by program. Held tensors that no program names
  /// go to disk in any case, unless there are no programs.
  [[nodiscard]] Residence within(Size budget, const std::vector<MovedByTensor>& moved) const;

 private:
  struct Item {
    Tensor tensor;
    Size elements = 0;
    std::array<Size, 2> file_bytes{};  ///< By precision.
    Range lines;                       ///< In which an intermediate lives.
  };
  using Items = std::vector<Item>;

  [[nodiscard]] Residence with_scratch(Size budget, Size scratch, const std::vector<MovedByTensor>& moved) const;
  void place_held(Size budget, const std::vector<MovedByTensor>& moved, Residence& residence) const;
  [[nodiscard]] Items by_merit(Items items, const MovedByTensor& moved) const;
  [[nodiscard]] double seconds(const Tensor& tensor, Precision precision, const MovedByTensor& moved) const;
  /// Returns the bytes needed.
  static Size lay_out(const Items& items, Precision precision, bool on_disk, Spots& spots);

  const Machine& machine_;
  Precision usual_;
  Items held_;
  std::vector<Items> intermediates_;  ///< By program.
  std::set<Tensor> idle_;
};

}  // namespace torcc
