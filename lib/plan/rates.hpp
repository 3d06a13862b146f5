#pragma once

#include <span>

#include "kernel/reduction_model.hpp"

namespace torcc {

/// How fast a machine is, for the cost model; docs/calibrate.md says how each constant is measured. Those of the
/// processor are for one thread while all the others do likewise. Rates are per second and times in seconds.
struct Rates {
  /// Those of a typical cluster.
  Rates();

  // A GEMM takes time for its operations, for each element of its operands and of its result, and for the call.
  double flops{}, operand_seconds{}, result_seconds{};
  double flops_fp32{}, operand_seconds_fp32{}, result_seconds_fp32{};
  double gemm_call_seconds{};

  // For each element that is moved within the cache: in runs, transposed, one by one, or divided.
  double run_seconds{}, transposed_seconds{}, strided_seconds{}, divide_seconds{};
  double piece_seconds{};  ///< To find a block and set up its move.
  double cache_bytes{};    ///< Of a node, as far as a job can count on it.
  double memory_bytes_per_second{};
  double fresh_bytes_per_second{};  ///< Memory touched for the first time.
  double team_seconds{};            ///< To start a rank's threads and wait for them.
  double barrier_seconds{};         ///< For each doubling of the ranks.

  double link_bytes_per_second{}, link_latency{};  ///< One way, between nodes.
  double message_seconds{};                        ///< The sender's or getter's own time for each message.
  double answer_seconds{};                         ///< Until a rank that is computing answers a get.
  double network_overlap{};                        ///< The share of a transfer that goes on beside arithmetic.
  double pblas_share{};                            ///< Of the GEMM rate, that the PBLAS reach.

  // Of a node.
  double disk_read_bytes_per_second{}, disk_write_bytes_per_second{}, disk_request_seconds{};
  // Of a rank's GPU.
  double device_flops{}, device_flops_fp32{}, device_bytes_per_second{}, device_link_bytes_per_second{};

  ReductionRates reductions;
};

/// A constant of Rates, its name in a calibration file, and the values that a real machine can have.
struct Rate {
  const char* name;
  double Rates::*value;
  double typical, least, most;
};
std::span<const Rate> all_rates();

}  // namespace torcc
