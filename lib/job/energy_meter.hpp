#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <vector>

#include "comm/world.hpp"
#include "job/alarm.hpp"

namespace torcc {

/// The energy that one host's processors and memory have used since this was made, from the RAPL counters in Linux's
/// powercap folder. That includes other jobs on the host.
class EnergyCounters {
 public:
  explicit EnergyCounters(const std::filesystem::path& powercap);
  /// Nothing unless every counter could be read every time. A counter may wrap round once between calls, which may
  /// come from any thread.
  std::optional<double> joules();

 private:
  struct Counter {
    std::filesystem::path file;
    double range = 0, last = 0;  ///< Microjoules.
  };

  std::mutex mutex_;
  std::vector<Counter> counters_;
  double microjoules_ = 0;
};

/// The same over a job's hosts. One rank on each reads the counters, often enough to see every wrap.
class EnergyMeter {
 public:
  /// Collective. The folder is /sys/class/powercap, or else TORCC_POWERCAP, for containers that mount it elsewhere.
  explicit EnergyMeter(const World& world);
  /// Collective. Nothing unless all hosts can tell.
  std::optional<double> joules();

 private:
  World world_;
  std::optional<EnergyCounters> counters_;
  std::optional<Alarm> alarm_;  ///< Last, because its thread uses the counters.
};

}  // namespace torcc
