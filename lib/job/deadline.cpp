#include "job/deadline.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>

#include "core/number.hpp"
#include "core/process.hpp"
#include "core/units.hpp"

namespace torcc {
namespace {

std::string ask_squeue() {
  std::FILE* answer = popen(R"(timeout 20 squeue --noheader --jobs="$SLURM_JOB_ID" --format='%A %L' 2>/dev/null |
                               sed -n "s/^$SLURM_JOB_ID //p")",
                            "r");
  if (answer == nullptr) return "";
  std::array<char, 64> line{};
  const bool answered = std::fgets(line.data(), line.size(), answer) != nullptr;
  pclose(answer);
  return answered ? line.data() : "";
}

std::optional<double> slurm_seconds_left(const Log& log) {
  const char* job = std::getenv("SLURM_JOB_ID");
  if (job != nullptr && std::string_view(job).find_first_not_of("0123456789") == std::string_view::npos) {
    const std::string answer = ask_squeue();
    if (!answer.empty()) return parse_slurm_time(answer);
  }
  // Slurm 23.02 and later set this. It misses a later change of the limit, but needs no squeue on the node.
  if (const char* end = std::getenv("SLURM_JOB_END_TIME")) {
    if (const auto time = parse_real(end)) return *time - static_cast<double>(std::time(nullptr));
  }
  if (job != nullptr) log("Warning: squeue did not tell this job's time limit; set walltime to stop in time.");
  return std::nullopt;
}

std::optional<double> slurm_walltime(const Log& log) {
  const std::optional<double> left = slurm_seconds_left(log);
  if (!left) return std::nullopt;
  const double for_the_script = std::clamp(0.1 * *left, 1.0, 60.0);  // To end the step and requeue the job.
  return process_seconds() + std::max(0.0, *left - for_the_script);
}

}  // namespace

Deadline::Deadline(const World& world, const Log& log, std::optional<double> walltime,
                   std::function<Status(double)> cut_off)
    : walltime_(walltime) {
  if (!walltime && world.is_root()) walltime_ = slurm_walltime(log);
  world.broadcast_value(walltime_);
  if (!walltime_) return;
  if (!walltime) log("Wall time: {}, from Slurm", format_duration(*walltime_));

  // Long jobs are large ones, whose ranks take longer to notice a stop and to give their memory back.
  const double slack = std::min(0.015 * *walltime_, 30.0);
  const double cut_off_time = *walltime_ - 0.3 - slack;
  end_of_work_ = cut_off_time - 0.2 - slack;
  if (!world.is_root()) return;
  constexpr double least_wait = 0.2;  // For the job to open its results file, however short the wall time.
  constexpr double decade = 3e8;      // Far longer waits overflow the clock.
  backstop_.emplace(std::clamp(cut_off_time - process_seconds(), least_wait, decade), [world, limit = *walltime_,
                                                                                       cut_off = std::move(cut_off)] {
    const Status status = cut_off(limit);
    if (world.size() > 1) world.abort(status);
    std::_Exit(static_cast<int>(status));  // A lone MPI_Abort would run exit handlers under the working thread.
  });
}

double Deadline::seconds_left() const { return end_of_work_ - process_seconds(); }

std::optional<double> parse_slurm_time(std::string text) {
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n'; });
  return parse_duration(std::ranges::count(text, ':') == 1 ? "0:" + text : text);
}

}  // namespace torcc
