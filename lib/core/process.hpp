#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "core/size.hpp"

namespace torcc {

std::string host_name();
/// Seconds since the process was started.
double process_seconds();
/// When a process of this host was started, in clock ticks since the boot; nothing if it has ended.
std::optional<Size> process_start(pid_t process);

}  // namespace torcc
