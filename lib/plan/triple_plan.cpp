#include "plan/triple_plan.hpp"

#include <algorithm>

#include "plan/estimate.hpp"
#include "plan/move_cost.hpp"
#include "plan/triple_device_memory.hpp"

namespace torcc {
namespace {

/// A rank fills a pool once if it holds everything. Otherwise about half of a cell's panels differ from the last's.
double bytes_read(const triple::Buffers& buffers, double cells, int ranks) {
  std::vector<triple::PoolSize> pools = buffers.panels;
  pools.push_back(buffers.shared_factors);
  double elements = 0;
  for (const triple::PoolSize& pool : pools) {
    double fills = cells * static_cast<double>(pool.least) / 2;
    if (pool.slots >= pool.most) fills = std::min(fills, static_cast<double>(pool.most * ranks));
    elements += fills * static_cast<double>(pool.slot_elements);
  }
  return elements * width(Precision::fp64);
}

}  // namespace

TripleEstimate estimate(const TripleSum& sum, const TripleSettings& settings, const Machine& machine) {
  const triple::Form form(sum);
  const triple::MemoryPlan memory(form, settings, machine);
  const double cells = static_cast<double>(form.grid().tile_triples().size() * form.grid().chunk_triples().size());
  const double read = memory.gathered_bytes > 0
                          ? static_cast<double>(memory.gathered_bytes) * machine.ranks
                          : bytes_read(settings.mixed ? memory.fp32 : memory.fp64, cells, machine.ranks);
  const bool fits = memory.floor_bytes <= machine.bytes_per_rank;
  const StageEstimate stage = estimate(memory.stage, machine);
  return {.fits = fits && (!machine.disk || stage.fits),
          .floor_bytes = memory.floor_bytes,
          .planned_bytes = fits ? stage.planned_bytes : memory.floor_bytes,
          .disk_bytes = stage.disk_bytes,
          .flops = form.total_flops(),
          .remote_bytes = remote_share(machine) * read,
          .device_floor_bytes =
              machine.device_bytes > 0 ? triple::DeviceBuffers(form, memory.least_fp64, 0).least_bytes : 0};
}

}  // namespace torcc
