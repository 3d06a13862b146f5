#pragma once

namespace torcc {

/// The speeds by which collectives are chosen, in seconds and bytes a second.
struct Network {
  /// Of one link, in each of its two directions.
  double latency = 1e-6, bandwidth = 2e9;
  /// What a rank spends on starting one message.
  double start_up = 0.5e-6;
  /// From one rank to the others of its node.
  double node_bandwidth = 8e9;
};

}  // namespace torcc
