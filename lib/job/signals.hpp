#pragma once

namespace torcc {

/// Makes SIGUSR1, SIGTERM and SIGINT ask for a stop; a second SIGINT kills. Call it before MPI starts and again after.
void catch_stop_signals();
/// The signal that this rank has caught, or 0.
int caught_signal();

}  // namespace torcc
