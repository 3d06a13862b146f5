#include "job/energy_meter.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "core/process.hpp"

namespace torcc {
namespace {

namespace fs = std::filesystem;

/// The narrowest counters hold 65 kJ, which lasts a processor of 500 W two minutes.
constexpr double seconds_between_readings = 20;

template <class Value>
std::optional<Value> value_in(const fs::path& file) {
  Value value{};
  return std::ifstream(file) >> value ? std::optional(value) : std::nullopt;
}

/// Cores and graphics are parts of a package, psys is everything at once, and intel-rapl-mmio repeats a package. AMD's
/// processors go by Intel's name too.
bool counts(const fs::path& zone) {
  const std::string name = value_in<std::string>(zone / "name").value_or("");
  return zone.filename().string().starts_with("intel-rapl:") && (name.starts_with("package") || name == "dram");
}

/// MPI may count a host as several nodes.
bool is_first_on_host(const World& world) {
  const std::size_t host = std::hash<std::string>()(host_name());
  const std::vector<std::size_t> hosts = world.gather(std::vector{host});
  return std::ranges::find(hosts, host) - hosts.begin() == world.rank();
}

}  // namespace

EnergyCounters::EnergyCounters(const fs::path& powercap) {
  std::error_code absent;
  for (const fs::path& zone : fs::directory_iterator(powercap, absent)) {
    if (!counts(zone)) continue;
    const auto range = value_in<double>(zone / "max_energy_range_uj");
    const auto now = value_in<double>(zone / "energy_uj");
    if (!range || !now) {
      counters_.clear();
      return;
    }
    counters_.push_back({zone / "energy_uj", *range, *now});
  }
}

std::optional<double> EnergyCounters::joules() {
  const std::scoped_lock lock(mutex_);
  for (Counter& counter : counters_) {
    const auto now = value_in<double>(counter.file);
    if (!now) {
      counters_.clear();
      break;
    }
    microjoules_ += *now - counter.last + (*now < counter.last ? counter.range : 0);
    counter.last = *now;
  }
  return counters_.empty() ? std::nullopt : std::optional(microjoules_ * 1e-6);
}

EnergyMeter::EnergyMeter(const World& world) : world_(world) {
  if (!is_first_on_host(world)) return;
  const char* elsewhere = std::getenv("TORCC_POWERCAP");
  counters_.emplace(elsewhere != nullptr ? elsewhere : "/sys/class/powercap");
  if (counters_->joules()) alarm_.emplace(seconds_between_readings, [this] { counters_->joules(); });
}

std::optional<double> EnergyMeter::joules() {
  const std::optional<double> mine = counters_ ? counters_->joules() : 0.0;
  if (world_.any(!mine)) return std::nullopt;
  return world_.sum(mine.value_or(0));
}

}  // namespace torcc
