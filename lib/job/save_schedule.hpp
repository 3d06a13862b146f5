#pragma once

#include <algorithm>
#include <optional>

#include "core/size.hpp"

namespace torcc {

/// Predicts what a checkpoint costs and decides when one is due. Times are seconds since the process started.
class SaveSchedule {
 public:
  explicit SaveSchedule(std::optional<double> interval) : interval_(interval) {}

  /// From a probe, until a save of amplitudes has been timed.
  void suppose(double disk_seconds_per_byte) { seconds_per_byte_ = packing_seconds_per_byte + disk_seconds_per_byte; }
  /// After any attempt to save; one that failed has no bytes.
  void record(double now, double seconds, Size bytes, bool had_amplitudes) {
    last_ = now;
    spent_ += seconds;
    if (bytes == 0) return;
    if (!had_amplitudes) {
      overhead_ = seconds;
      return;
    }
    overhead_ = std::min(overhead_, seconds / 2);
    seconds_per_byte_ = (seconds - overhead_) / static_cast<double>(bytes);
    timed_ = true;
  }

  [[nodiscard]] double cost(Size bytes) const { return overhead_ + seconds_per_byte_ * static_cast<double>(bytes); }
  /// Whether `cost` rests on a real save. On a parallel file system a supposed one can be far too high.
  [[nodiscard]] bool timed() const { return timed_; }

  /// The time to keep for the save at a stop. Until one has been timed it is at most half of what was left when first
  /// asked: better to try with too little time than to refuse on a mere supposition.
  double reserve(Size bytes, double seconds_left) {
    if (!untimed_limit_) untimed_limit_ = std::max(0.0, seconds_left / 2);
    return timed_ ? margin * cost(bytes) : std::min(margin * cost(bytes), *untimed_limit_);
  }

  /// `final_bytes` will be written at the stage's end in any case, and the next chance comes in `next_chance` seconds.
  [[nodiscard]] bool is_due(double now, double next_chance, Size bytes, Size final_bytes) const {
    if (interval_) return now - last_ >= *interval_;
    if (now + next_chance - last_ > longest_interval) return true;
    const bool keeps_pace = cost(bytes) <= budget * (now - last_);
    return keeps_pace && spent_ + cost(bytes) + cost(final_bytes) <= budget * now;
  }

 private:
  static constexpr double budget = 0.016;  ///< Under 2% even if the prediction is a quarter too low.
  static constexpr double margin = 1.5;    ///< How much longer than predicted a save may take.
  static constexpr double longest_interval = 1800;
  static constexpr double packing_seconds_per_byte = 1e-9;

  std::optional<double> interval_, untimed_limit_;
  double last_ = 0, spent_ = 0;
  double overhead_ = 0.01, seconds_per_byte_ = 2 * packing_seconds_per_byte;
  bool timed_ = false;
};

}  // namespace torcc
