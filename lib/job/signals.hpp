#pragma once

#include <sys/types.h>

#include <optional>

#include "core/size.hpp"

namespace torcc {

/// Makes SIGUSR1, SIGTERM and SIGINT ask for a stop; a second SIGINT kills. Call it before MPI starts and again after.
void catch_stop_signals();
/// The signal that this rank has caught, or 0.
int caught_signal();

/// Seconds since the process was started.
double process_seconds();
/// When a process of this host was started, in clock ticks since the boot; nothing if it has ended.
std::optional<Size> process_start(pid_t process);

}  // namespace torcc
