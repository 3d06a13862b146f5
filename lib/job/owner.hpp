#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "core/error.hpp"
#include "core/log.hpp"
#include "job/alarm.hpp"

namespace torcc {

/// The checkpoint, and so the results file, may be another running job's.
class CheckpointInUse : public Error {
 public:
  explicit CheckpointInUse(const Error& error) : Error(error) {}
};

/// One process's claim on a checkpoint: a file beside it with the host, the process and a heartbeat. It needs no file
/// locks and no agreement between the hosts' clocks.
class Owner {
 public:
  struct Timing {
    double heartbeat = 5;
    double silence = 45;  ///< After which an owner on another host counts as dead.
  };

  /// Takes over from a dead owner; a live one is CheckpointInUse. `while_waiting` is called often during a wait, and
  /// may throw.
  Owner(const std::filesystem::path& checkpoint, const Log& log, const std::function<void()>& while_waiting,
        Timing timing);
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner();

  static std::filesystem::path file_for(const std::filesystem::path& checkpoint);
  /// False once another job has taken over, as it may while this one is suspended.
  [[nodiscard]] bool holds() const;
  /// From any thread.
  void release() const;

 private:
  bool create() const;
  void wait_until_dead(const Log& log, const std::function<void()>& while_waiting) const;
  void beat();

  std::filesystem::path checkpoint_, file_;
  Timing timing_;
  std::string identity_;
  long beats_ = 0;
  std::optional<Alarm> heart_;
};

}  // namespace torcc
