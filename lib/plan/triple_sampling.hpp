#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/precision.hpp"

namespace torcc::triple {

/// A sum whose bits do not depend on the order of its terms, which are rounded to multiples of 2^-62 and split so that
/// every addition is exact.
struct OrderlessSum {
  double high = 0, low = 0;
  void add(double term);
  [[nodiscard]] double value() const { return high + low; }
};

/// Of the tasks computed so far in one bucket.
struct Tally {
  double count = 0;
  OrderlessSum sum;
  OrderlessSum squares;  ///< Times the bucket's size, which lifts them above the rounding.
  double flops = 0;      ///< Exact as long as they are below 2^58.
  Tally& operator+=(const Tally& more);
};

/// Weights are told apart by their bin: eight to a factor of two, and bin 0 for all that are negligible or zero.
inline constexpr int bin_count = 2048;
int bin_of(double weight);
double weight_of(int bin);

/// Tasks of like weight, which all have the same chance of being computed.
struct Bucket {
  int first_bin = 0;
  double tasks = 0;
  double rate = 0;  ///< A task's chance is this times the number of samples wanted in all, up to 1.
  Tally tally;

  void add(double value, double flops, Tally& to) const;
};

/// Stratified sampling without replacement, in rounds. Each task has one random number, and is computed in the first
/// round in which its chance exceeds it. An exact sum is a single round with a chance of one.
struct Sampling {
  std::uint64_t seed = 0;
  double wanted_before = 0, wanted = 0;  ///< Samples, in the last round and in this one.
  std::vector<Bucket> buckets;

  static Sampling exact(Size tasks);
  /// The first round, for tasks that number `counts[bin]` in each bin.
  static Sampling stratified(std::span<const double> counts, std::uint64_t seed);

  [[nodiscard]] bool is_exact() const { return wanted_before == 0 && planned_share() == 1; }
  [[nodiscard]] int bucket_of(int bin) const;
  [[nodiscard]] bool in_this_round(Size task, int bucket) const;
  /// The same for a task whose random number is known.
  [[nodiscard]] bool takes(double number, int bucket) const;
  /// Of all tasks, by the end of this round.
  [[nodiscard]] double planned_share() const;

  struct Estimate {
    double value = 0, standard_error = 0;
  };
  /// Between rounds.
  [[nodiscard]] Estimate estimate() const;
  /// Between rounds. A target of zero is met only by computing every task.
  [[nodiscard]] bool meets(double target_error) const;
  /// Wants as many samples as the spread so far says that the target needs.
  void start_round(double target_error);
};

}  // namespace torcc::triple
