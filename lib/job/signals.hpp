#pragma once

namespace torcc {

/// Makes SIGUSR1, SIGTERM and SIGINT ask for a stop. Call it first thing in main.
void catch_stop_signals();
/// The signal that this rank has caught, or 0.
int caught_signal();
/// Seconds since the process was started.
double process_seconds();

}  // namespace torcc
