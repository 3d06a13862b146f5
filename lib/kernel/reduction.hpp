#pragma once

#include "kernel/reduction_model.hpp"

namespace torcc {

/// A sum that threads add to at the same time: `clear`, then `add`, then `merge`, with a barrier between them.
/// A contributor is a number that only one thread uses at a time.
class Reduction {
 public:
  /// `memory` starts on a cache line, and has `reduction_bytes`. The result may be in another precision than the shape.
  Reduction(Technique technique, const ReductionShape& shape, Reals result, std::byte* memory)
      : technique_(technique), shape_(shape), result_(result), memory_(memory, shape.precision) {}

  /// One contributor's part of the set-up.
  void clear(int contributor) const;
  /// Adds `count` values, in the shape's precision, from element `first` on.
  void add(int contributor, Size first, Reals values, Size count) const;
  /// Completes those elements of the result.
  void merge(Range elements) const;

  /// Under replication, where a contributor's numbers are. One that sets them all needs no `clear`.
  [[nodiscard]] Reals copy(int contributor) const;

  /// Under tile locking, calls `change` while no one else touches the tile.
  template <class Change>
  void with_tile(Size tile, const Change& change) const {
    lock_tile(tile);
    change();
    unlock_tile(tile);
  }

 private:
  void lock_tile(Size tile) const;
  void unlock_tile(Size tile) const;

  Technique technique_;
  ReductionShape shape_;
  Reals result_, memory_;
};

}  // namespace torcc
