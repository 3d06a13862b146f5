#pragma once

#include "plan/traffic.hpp"

namespace torcc {

/// What the cost model predicts. Counts are totals over the ranks concerned, and times are those of the slowest.
struct Work : Traffic {
  double flops = 0;
  double seconds = 0;
  double arithmetic_seconds = 0;  ///< The part of `seconds` that goes as the inverse of the GEMM rate.

  Work& operator+=(const Work& more) {
    add(more);
    flops += more.flops;
    seconds += more.seconds;
    arithmetic_seconds += more.arithmetic_seconds;
    return *this;
  }
  /// For work that another rank does at the same time.
  void add_beside(const Work& other) {
    add(other);
    flops += other.flops;
    if (other.seconds <= seconds) return;
    seconds = other.seconds;
    arithmetic_seconds = other.arithmetic_seconds;
  }
  /// For a sample of the ranks that stands for `factor` times as many.
  void scale_counts(double factor) {
    static_cast<Traffic&>(*this) = Traffic().add(*this, factor);
    flops *= factor;
  }
};

inline Work operator*(double factor, Work work) {
  work.scale_counts(factor);
  work.seconds *= factor;
  work.arithmetic_seconds *= factor;
  return work;
}

}  // namespace torcc
