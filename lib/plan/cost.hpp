#pragma once

#include "core/precision.hpp"
#include "plan/machine.hpp"

namespace torcc {

// The elementary costs of the one model: seconds on one rank, with all its threads, while the other ranks of its node
// do likewise.

/// The machine as one of a rank's threads has it, when each runs tasks of its own.
Machine one_thread_of(Machine machine);

/// Threads are never quite equally fast, so work that cannot be stolen takes this much longer on the slowest.
constexpr double unevenness = 0.05;

/// Of c[m, n] += a[m, k] b[k, n], with operands in the cache.
double gemm_seconds(double m, double n, double k, Precision precision, const Machine& machine);
/// The rate that large products tend to.
double gemm_flops(Precision precision, const Machine& machine);
/// To bring bytes from memory, or to send them there.
double memory_seconds(double bytes, const Machine& machine);
/// The further time for bytes that another core has just written, or is about to read.
double handover_seconds(double bytes, const Machine& machine);
/// To touch new memory.
double fresh_seconds(double bytes, const Machine& machine);
/// To pack or unpack elements of a tensor that is too large for the cache.
double move_seconds(double elements, Precision precision, const Machine& machine);
/// To get bytes from other nodes over `links` of this node's links, in messages that are under way together.
double network_seconds(double bytes, double messages, const Machine& machine, int links = 1);
double disk_seconds(double read_bytes, double written_bytes, double requests, const Machine& machine);
double barrier_seconds(const Machine& machine);
/// What any line costs, however small.
double line_overhead_seconds(const Machine& machine);
}  // namespace torcc
