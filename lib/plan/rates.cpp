#include "plan/rates.hpp"

namespace torcc {
namespace {

constexpr Rate speed(const char* name, double Rates::*value, double typical) {
  return {name, value, typical, 1e3, 1e18};
}
constexpr Rate delay(const char* name, double Rates::*value, double typical) { return {name, value, typical, 0, 10}; }

constexpr std::array table{
    speed("flops", &Rates::flops, 60e9),
    delay("operand_seconds", &Rates::operand_seconds, 0.25e-9),
    delay("result_seconds", &Rates::result_seconds, 0.15e-9),
    speed("flops_fp32", &Rates::flops_fp32, 120e9),
    delay("operand_seconds_fp32", &Rates::operand_seconds_fp32, 0.2e-9),
    delay("result_seconds_fp32", &Rates::result_seconds_fp32, 0.08e-9),
    delay("gemm_call_seconds", &Rates::gemm_call_seconds, 0.1e-6),
    delay("run_seconds", &Rates::run_seconds, 0.13e-9),
    delay("transposed_seconds", &Rates::transposed_seconds, 0.23e-9),
    delay("strided_seconds", &Rates::strided_seconds, 0.6e-9),
    delay("divide_seconds", &Rates::divide_seconds, 0.3e-9),
    delay("piece_seconds", &Rates::piece_seconds, 0.22e-6),
    speed("cache_bytes", &Rates::cache_bytes, 32e6),
    speed("memory_bytes_per_second", &Rates::memory_bytes_per_second, 15e9),
    speed("fresh_bytes_per_second", &Rates::fresh_bytes_per_second, 2e9),
    delay("team_seconds", &Rates::team_seconds, 2e-6),
    delay("barrier_seconds", &Rates::barrier_seconds, 2e-6),
    speed("link_bytes_per_second", &Rates::link_bytes_per_second, 10e9),
    delay("link_latency", &Rates::link_latency, 2e-6),
    delay("message_seconds", &Rates::message_seconds, 1e-6),
    delay("answer_seconds", &Rates::answer_seconds, 0.5e-3),
    Rate{"network_overlap", &Rates::network_overlap, 0.8, 0, 1},
    Rate{"pblas_share", &Rates::pblas_share, 0.85, 0.001, 1},
    speed("disk_read_bytes_per_second", &Rates::disk_read_bytes_per_second, 1e9),
    speed("disk_write_bytes_per_second", &Rates::disk_write_bytes_per_second, 0.5e9),
    delay("disk_request_seconds", &Rates::disk_request_seconds, 0.1e-3),
    speed("device_flops", &Rates::device_flops, 15e12),
    speed("device_flops_fp32", &Rates::device_flops_fp32, 18e12),
    speed("device_bytes_per_second", &Rates::device_bytes_per_second, 1e12),
    speed("device_link_bytes_per_second", &Rates::device_link_bytes_per_second, 20e9),
};

}  // namespace

Rates::Rates() {
  for (const Rate& rate : table) this->*rate.value = rate.typical;
}

std::span<const Rate> all_rates() { return table; }

}  // namespace torcc
