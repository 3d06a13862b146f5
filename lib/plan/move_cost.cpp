#include "plan/move_cost.hpp"

#include <algorithm>

#include "plan/cost.hpp"

namespace torcc {
namespace {

/// Shorter runs are moved element by element.
constexpr Size shortest_run = 8;
// These were fitted to whole iterations; see docs/calibrate.md.
/// In units of the time for a piece that is measured in a tight loop.
constexpr double pieces_for_a_block = 2.5, pieces_for_a_box = 0.35;
/// A block that misses the cache also pushes part of the panel out.
constexpr double passes_for_a_miss = 1.8;
/// Ranks come to wait at nearly the same times, and then answer each other at once. This share of their time differs.
constexpr double skew = 0.1;
/// How much of the shorter of computing and disk transfers goes on beside the other.
constexpr double disk_overlap = 0.9;

}  // namespace

void Moves::add(const Moves& more, double times) {
  for (double Moves::*count : {&Moves::blocks, &Moves::pieces, &Moves::in_runs, &Moves::transposed, &Moves::strided,
                               &Moves::held, &Moves::passing}) {
    this->*count += times * more.*count;
  }
}

void Moves::count(const Shape& shape, const Block& block, const Extents& strides, const std::vector<int>& innermost,
                  double elements) {
  const Extents extents = shape.extents(block);
  Size run = 1;
  for (auto mode = innermost.rbegin(); mode != innermost.rend(); ++mode) {
    if (extents[*mode] > 1 && strides[*mode] != run) break;
    run *= extents[*mode];
  }
  (run >= shortest_run ? in_runs : run == 1 ? transposed : strided) += elements;
  ++blocks;
}

double miss_share(double footprint_bytes, const Machine& machine) {
  return machine.device_bytes > 0 ? 1 : footprint_bytes / (footprint_bytes + machine.rates.cache_bytes);
}

Work work_of(const Moves& moves, double misses, Precision precision, const Machine& machine) {
  const Rates& rates = machine.rates;
  Work work;
  work.packed_bytes = moves.elements() * static_cast<double>(width(precision));
  work.pieces = moves.pieces;
  const double in_cache = moves.in_runs * rates.run_seconds + moves.transposed * rates.transposed_seconds +
                          moves.strided * rates.strided_seconds + pieces_for_a_box * moves.pieces * rates.piece_seconds;
  // One thread looks the blocks up, and all of them move the elements.
  work.seconds = pieces_for_a_block * moves.blocks * rates.piece_seconds +
                 (machine.device_bytes > 0 ? 0 : in_cache / machine.threads) +
                 memory_seconds(passes_for_a_miss * misses * moves.tensor_bytes(precision), machine);
  return work;
}

void add_transfer_time(Work& work, double waits, const Machine& machine) {
  if (work.messages == 0) return;
  const Rates& rates = machine.rates;
  const double transfer = network_seconds(work.remote_bytes, work.messages, machine);
  const double answers = std::min(waits * rates.answer_seconds, skew * work.seconds);
  const double hidden = std::min(rates.network_overlap * (transfer + answers), work.arithmetic_seconds);
  work.seconds += transfer + answers - hidden;
}

void add_disk_time(Work& work, const Traffic& disk, const Machine& machine) {
  const Traffic each = Traffic().add(disk, 1.0 / machine.ranks);
  const double transfer = disk_seconds(each.disk_read_bytes, each.disk_written_bytes, 0, machine);
  const double waiting =
      disk_seconds(0, 0, each.disk_requests, machine) + transfer - disk_overlap * std::min(transfer, work.seconds);
  work.add(disk);
  work.seconds += waiting;
  work.disk_waiting_seconds += waiting * machine.ranks;
}

double remote_share(const Machine& machine) { return 1 - std::min(1.0, 1.0 * machine.ranks_per_node / machine.ranks); }

}  // namespace torcc
