#pragma once

#include <functional>
#include <limits>
#include <optional>

#include "comm/world.hpp"
#include "core/log.hpp"
#include "job/alarm.hpp"

namespace torcc {

/// The wall time, counted from the start of the process.
class Deadline {
 public:
  /// Collective. Without `walltime` it takes what is left of the Slurm job, if there is one. If it still exists when
  /// there is only just time to exit, the root calls `cut_off` from another thread and aborts with what that returns.
  Deadline(const World& world, const Log& log, std::optional<double> walltime,
           std::function<Status(double walltime)> cut_off);

  [[nodiscard]] std::optional<double> walltime() const { return walltime_; }
  /// For work and checkpoints, so less the time to stop and exit. Infinite without a wall time.
  [[nodiscard]] double seconds_left() const;

 private:
  std::optional<double> walltime_;
  double end_of_work_ = std::numeric_limits<double>::infinity();
  std::optional<Alarm> backstop_;
};

/// Seconds from squeue's "[[days-]hours:]minutes:seconds"; nothing for "UNLIMITED" and the like.
std::optional<double> parse_slurm_time(std::string text);

}  // namespace torcc
