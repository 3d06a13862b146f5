#include "job/owner.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

#include "core/error.hpp"
#include "core/process.hpp"
#include "core/stopwatch.hpp"

namespace torcc {
namespace {

namespace fs = std::filesystem;

/// For a process that has just been killed to be gone, and for a new owner file to get its text.
constexpr double moment = 1;

std::string text_of(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::map<std::string, std::string> fields_of(const std::string& text) {
  std::map<std::string, std::string> fields;
  std::istringstream lines(text);
  for (std::string key, value; lines >> key >> value;) fields[key] = value;
  return fields;
}

/// Containers may share a host name, but cannot see each other's processes.
std::string process_namespace() {
  std::error_code unknown;
  return fs::read_symlink("/proc/self/ns/pid", unknown).string() + '.';
}

std::string heartbeat_line(long beats) { return fmt::format("heartbeat {}\n", beats); }

/// By the file system's own clock.
double age(const fs::path& file) {
  const fs::path now = fmt::format("{}.{}.{}", file.string(), host_name(), getpid());
  std::ofstream(now).close();
  std::error_code no_now, no_file, ignored;
  const auto difference = fs::last_write_time(now, no_now) - fs::last_write_time(file, no_file);
  fs::remove(now, ignored);
  return no_now || no_file ? 0 : std::max(0.0, std::chrono::duration<double>(difference).count());
}

void nap(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

}  // namespace

Owner::Owner(const fs::path& checkpoint, const Log& log, const std::function<void()>& while_waiting, Timing timing)
    : checkpoint_(checkpoint),
      file_(file_for(checkpoint)),
      timing_(timing),
      identity_(fmt::format("host {}\npid {}\nstarted {}\nnamespace {}\n", host_name(), getpid(),
                            process_start(getpid()).value(), process_namespace())) {
  for (bool taking_over = false;; taking_over = true) {
    if (create()) {
      if (taking_over) nap(0.05);  // Two jobs may have found the owner dead at once, and then the later one wins.
      if (holds()) break;
    }
    wait_until_dead(log, while_waiting);
  }
  heart_.emplace(timing.heartbeat, [this] { beat(); });
}

Owner::~Owner() {
  heart_.reset();
  release();
}

fs::path Owner::file_for(const fs::path& checkpoint) { return checkpoint.string() + ".owner"; }

bool Owner::holds() const { return text_of(file_).starts_with(identity_); }

void Owner::release() const {
  if (holds()) unlink(file_.c_str());
}

bool Owner::create() const {
  const std::string text = identity_ + heartbeat_line(0);
  const int file = open(file_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0 && errno == EEXIST) return false;
  int error = file < 0 ? errno : 0;
  if (file >= 0) {
    if (write(file, text.data(), text.size()) != std::ssize(text)) error = ENOSPC;
    if (close(file) != 0) error = errno;
    if (error == 0) return true;
    unlink(file_.c_str());
  }
  fail(error == ENOSPC || error == EDQUOT ? Status::does_not_fit : Status::bad_input,
       "checkpoint {} cannot be written ({}); set checkpoint to a path in a writable folder with free space, or to off",
       checkpoint_.string(), strerror(error));
}

/// Returns once the present owner file is gone, removing it if its owner is dead.
void Owner::wait_until_dead(const Log& log, const std::function<void()>& while_waiting) const {
  const std::string text = text_of(file_);
  auto owner = fields_of(text);
  const bool whole = owner.contains("heartbeat");
  const bool local = whole && owner["host"] == host_name() && owner["namespace"] == process_namespace();
  const auto runs_here = [&] {
    const std::optional<Size> start = process_start(std::atoi(owner["pid"].c_str()));
    return start && std::to_string(*start) == owner["started"];
  };
  const auto refuse = [&] {
    throw CheckpointInUse(
        {Status::bad_input, fmt::format("checkpoint {} is in use by a running job (process {} on {}); wait for that "
                                        "job or stop it, or set checkpoint to another path",
                                        checkpoint_.string(), owner["pid"], owner["host"])});
  };

  const double patience = local || !whole ? moment : timing_.silence - age(file_);
  if (patience > moment) {
    log("Checkpoint: last used by process {} on {}; waiting up to {:.0f} s for its heartbeat", owner["pid"],
        owner["host"], patience);
  }
  for (const Stopwatch waited; waited.seconds() < patience && (!local || runs_here());) {
    while_waiting();
    nap(local ? 0.01 : timing_.heartbeat / 25);
    const std::string now = text_of(file_);
    if (now == text) continue;
    if (whole && now.starts_with(text.substr(0, text.rfind("heartbeat")))) refuse();
    return;
  }
  if (local && runs_here()) refuse();
  if (text_of(file_) != text || unlink(file_.c_str()) == 0 || errno == ENOENT) return;
  fail(Status::bad_input,
       "{}, which a dead job left, cannot be removed ({}); remove it, or set checkpoint to another path",
       file_.string(), strerror(errno));
}

/// In place, which needs no free space; and opened anew, because NFS shows changes only after a close.
void Owner::beat() {
  if (!holds()) return;
  std::fstream file(file_, std::ios::in | std::ios::out);
  file.seekp(std::ssize(identity_)) << heartbeat_line(++beats_);
}

}  // namespace torcc
