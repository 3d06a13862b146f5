#include "plan/cost.hpp"

#include <algorithm>
#include <cmath>

#include "kernel/thin_gemm.hpp"

namespace torcc {
namespace {

constexpr double thin_share_of_gemm_rate = 0.9;

}  // namespace

Machine one_thread_of(Machine machine) {
  machine.threads = 1;
  return machine;
}

double gemm_flops(Precision precision, const Machine& machine) {
  const Rates& rates = machine.rates;
  if (machine.device_bytes > 0) return precision == Precision::fp32 ? rates.device_flops_fp32 : rates.device_flops;
  return machine.threads * (precision == Precision::fp32 ? rates.flops_fp32 : rates.flops);
}

double gemm_seconds(double m, double n, double k, Precision precision, const Machine& machine) {
  const Rates& rates = machine.rates;
  const auto bytes = static_cast<double>(width(precision));
  if (machine.device_bytes > 0) {
    return 2 * m * n * k / gemm_flops(precision, machine) + rates.gemm_call_seconds +
           memory_seconds(((m + n) * k + m * n) * bytes, machine);
  }
  // Each thread takes a patch of the result, as square as may be, and copies the operands of its patch.
  const double threads = machine.threads;
  const double down = std::clamp(std::sqrt(threads * m / std::max(n, 1.0)), 1.0, threads);
  const double shorter = std::min(m / down, n * down / threads), longer = std::max(m / down, n * down / threads);
  const bool single = precision == Precision::fp32;
  const double for_operand = single ? rates.operand_seconds_fp32 : rates.operand_seconds;
  const double for_result = single ? rates.result_seconds_fp32 : rates.result_seconds;
  const double for_operation = threads / gemm_flops(precision, machine);
  const double call = rates.gemm_call_seconds + (threads > 1 ? rates.team_seconds : 0);
  if (!is_thin(std::llround(shorter), std::llround(longer), std::llround(k))) {
    return call + 2 * shorter * longer * k * for_operation + (shorter + longer) * k * for_operand +
           shorter * longer * for_result;
  }
  // The thin kernel pads the short side to whole vectors. It copies the result, but not the long operand.
  const double lanes = cache_line / bytes, padded = std::ceil(shorter / lanes) * lanes;
  return call + 2 * padded * longer * k * for_operation / thin_share_of_gemm_rate +
         padded * (k + 2 * longer) * for_operand;
}

double memory_seconds(double bytes, const Machine& machine) {
  if (machine.device_bytes > 0) return bytes / machine.rates.device_bytes_per_second;
  return bytes / (machine.rates.memory_bytes_per_second * machine.threads);
}

double handover_seconds(double bytes, const Machine& machine) {
  constexpr double in_passes_over_memory = 3.3;
  return memory_seconds(in_passes_over_memory * bytes, machine);
}

double fresh_seconds(double bytes, const Machine& machine) {
  return bytes / (machine.rates.fresh_bytes_per_second * machine.threads);
}

double move_seconds(double elements, Precision precision, const Machine& machine) {
  const double in_cache = machine.device_bytes > 0 ? 0 : elements * machine.rates.run_seconds / machine.threads;
  return in_cache + memory_seconds(elements * static_cast<double>(width(precision)), machine);
}

double network_seconds(double bytes, double messages, const Machine& machine, int links) {
  const Rates& rates = machine.rates;
  if (messages == 0) return 0;
  return rates.link_latency + messages * rates.message_seconds +
         bytes * machine.ranks_per_node / (links * rates.link_bytes_per_second);
}

double disk_seconds(double read_bytes, double written_bytes, double requests, const Machine& machine) {
  const Rates& rates = machine.rates;
  return requests * rates.disk_request_seconds +
         machine.ranks_per_node *
             (read_bytes / rates.disk_read_bytes_per_second + written_bytes / rates.disk_write_bytes_per_second);
}

double barrier_seconds(const Machine& machine) {
  const double doublings_of_nodes = std::log2(std::max(1.0, 1.0 * machine.ranks / machine.ranks_per_node));
  return std::log2(machine.ranks) * machine.rates.barrier_seconds + doublings_of_nodes * machine.rates.link_latency;
}

double line_overhead_seconds(const Machine& machine) {
  constexpr double in_pieces = 12;
  return in_pieces * machine.rates.piece_seconds + (machine.threads > 1 ? machine.rates.team_seconds : 0);
}

}  // namespace torcc
