#pragma once

#include <array>
#include <utility>

namespace torcc {

/// Data movement, counted by the engine or predicted by the plan.
struct Traffic {
  double remote_bytes = 0, messages = 0;  ///< Between nodes, or through MPI within one; counted by the receiver.
  double hop_bytes = 0;                   ///< Remote bytes times the links of a torus that they cross.
  double packed_bytes = 0, pieces = 0;    ///< Written by packing, unpacking and sums, in so many moves.
  double disk_read_bytes = 0, disk_written_bytes = 0, disk_requests = 0;
  double disk_waiting_seconds = 0;
  double device_bytes = 0;  ///< To and from a GPU.

  Traffic& add(const Traffic& more, double times = 1);
};

/// Each count, with its name in the results.
inline constexpr auto traffic_counts = std::to_array<std::pair<const char*, double Traffic::*>>({
    {"remote_bytes", &Traffic::remote_bytes},
    {"messages", &Traffic::messages},
    {"hop_bytes", &Traffic::hop_bytes},
    {"packed_bytes", &Traffic::packed_bytes},
    {"pieces", &Traffic::pieces},
    {"disk_read_bytes", &Traffic::disk_read_bytes},
    {"disk_written_bytes", &Traffic::disk_written_bytes},
    {"disk_requests", &Traffic::disk_requests},
    {"disk_waiting_seconds", &Traffic::disk_waiting_seconds},
    {"device_bytes", &Traffic::device_bytes},
});

inline Traffic& Traffic::add(const Traffic& more, double times) {
  for (const auto& count : traffic_counts) this->*count.second += times * more.*count.second;
  return *this;
}

}  // namespace torcc
