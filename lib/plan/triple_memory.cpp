#include "plan/triple_memory.hpp"

#include <algorithm>
#include <set>

#include "plan/estimate.hpp"
#include "plan/gathering.hpp"

namespace torcc::triple {
namespace {

/// Offset tables, row lists and claims, whose size depends on the chunks and the ranks and not on the problem.
constexpr Size small_tables = Size{4} << 20;

Size longest(const std::vector<Stretch>& stretches) {
  Size most = 0;
  for (const Stretch& stretch : stretches) most = std::max(most, stretch.range.size());
  return most;
}

/// The most panels of an operand that one cell uses, its tiles and chunks being as distinct as they can be.
Size panels_in_a_cell(const Form& form, int operand) {
  const int chunks = static_cast<int>(form.grid().chunks().size());
  Size most = 0;
  for (const Three& pattern : {Three{0, 0, 0}, Three{1, 0, 0}, Three{1, 1, 0}, Three{2, 1, 0}}) {
    if (pattern[0] >= chunks) continue;
    std::set<PanelName> names;
    for (const Three& arrangement : form.grid().arrangements(pattern)) {
      for (const Contribution& part : form.contributions()) {
        for (const auto& side : {part.vectors, part.scalars, part.partner.value_or(part.vectors)}) {
          if (side.operand == operand) names.insert(side.panel({2, 1, 0}, arrangement));
        }
      }
    }
    most = std::max(most, std::ssize(names));
  }
  return most;
}

PoolSize panel_pool(const Form& form, int number) {
  const Operand& operand = form.operands()[number];
  const auto& tiles = form.grid().tiles();
  const Size chunks = std::ssize(form.grid().chunks());
  const Size second_tiles = operand.outer.size() == 2 ? std::ssize(tiles) : 1;
  const Size second_chunks = operand.inner.size() == 2 ? chunks : 1;
  PoolSize pool;
  for (int n = 0; n < std::ssize(tiles) * second_tiles; ++n) {
    for (int m = 0; m < chunks * second_chunks; ++m) {
      const PanelName name{number,
                           {static_cast<int>(n / second_tiles), static_cast<int>(n % second_tiles)},
                           {static_cast<int>(m / second_chunks), static_cast<int>(m % second_chunks)}};
      const Size slices = operand.outer.size() == 2 ? tiles[0].range.size() : 1;
      const Size elements = form.rows(name).elements * slices * lane_count;
      pool.slot_elements = std::max(pool.slot_elements, elements);
      if (elements > 0) ++pool.most;
    }
  }
  if (operand.is_paired) pool.slot_elements += paired_overrun;
  // One more holds the panel that another is reordered from.
  pool.slots = pool.least = panels_in_a_cell(form, number) + 1;
  pool.most += pool.least;
  return pool;
}

/// The largest boxes that are read or multiplied to make one term of an operand's panels.
void add_boxes(const Form& form, const Operand& operand, int product, const Term& term, Buffers& buffers) {
  struct Cuts {
    Size longest = 0, count = 0;
  };
  std::map<char, Cuts> cuts;
  for (const Index& index : operand.outer) {
    cuts[index.letter] = {longest(form.grid().tiles()), std::ssize(form.grid().tiles())};
  }
  for (const Index& index : operand.inner) {
    Size& most = cuts[index.letter].longest;
    for (const Range& chunk : form.grid().chunks()) most = std::max(most, longest(stretches(index.space, chunk)));
  }
  for (const DepthSector& sector : operand.sectors) {
    for (const DepthSector::Piece& piece : sector.pieces) {
      if (piece.product != product || !piece.letter) continue;
      Cuts& depth = cuts[*piece.letter];
      depth = {std::max(depth.longest, piece.stretch.range.size()), depth.count + 1};
    }
  }
  const auto box = [&](const Term& part) {
    Cuts all{1, 1};
    for (const Index& index : part.indices)
      all = {all.longest * cuts[index.letter].longest, all.count * cuts[index.letter].count};
    return all;
  };
  if (term.tensor.definition() == nullptr) {
    buffers.read = std::max(buffers.read, box(term).longest);
    return;
  }
  buffers.defined_box = std::max(buffers.defined_box, box(term).longest);
  for (const Term& factor : factors(term)) {
    const Index& summed = factor.indices[0];
    cuts[summed.letter] = {longest(stretches(summed.space, summed.space.range())), 1};
    const Cuts size = box(factor);
    buffers.read = std::max(buffers.read, size.longest);
    PoolSize& shared = buffers.shared_factors;
    if (is_shared(factor, operand)) {
      shared = {round_up(std::max(shared.slot_elements, size.longest), lane_count), 2,
                std::max(shared.most, size.count), 2};
    } else {
      buffers.factor = std::max(buffers.factor, size.longest);
    }
  }
}

}  // namespace

WorkLayout::WorkLayout(const Grid& grid) {
  const Size edge = grid.longest_chunk();
  // Odd strides spread a register tile over the cache's sets.
  const Size row = edge | 1;
  const Size plane = (edge * row) | 1;
  strides = {static_cast<LaneOffset>(plane * lane_count), static_cast<LaneOffset>(row * lane_count), lane_count};
  cube = static_cast<LaneOffset>(edge * strides[0]);
  for (const Three& chunks : grid.chunk_triples()) {
    scratch = std::max(scratch, static_cast<LaneOffset>(cube * grid.arrangements(chunks).size()));
  }
  elements = scratch + paired_scratch(edge);
}

bool is_shared(const Term& factor, const Operand& operand) {
  return std::ranges::none_of(operand.inner, [&](const Index& index) { return position(factor.indices, index) >= 0; });
}

Size Buffers::bytes() const {
  Size elements = shared_factors.slots * shared_factors.slot_elements + 2 * factor + defined_box + threads * work;
  for (const PoolSize& pool : panels) elements += pool.slots * pool.slot_elements;
  return elements * width(precision) + read * width(Precision::fp64) + table_bytes;
}

Buffers Buffers::grown(Size budget, bool wants_prefetch) const {
  Buffers more = *this;
  if (wants_prefetch) {
    more.prefetches = true;
    for (PoolSize& pool : more.panels) {
      pool.slots += pool.least;
      pool.most += pool.least;
    }
    if (more.bytes() > budget) more = *this;
  }
  // The pools share what is left equally, and those that want less leave the rest to the others.
  std::vector<PoolSize*> pools{&more.shared_factors};
  for (PoolSize& pool : more.panels) pools.push_back(&pool);
  std::ranges::stable_sort(pools, {},
                           [](const PoolSize* pool) { return (pool->most - pool->slots) * pool->slot_elements; });
  for (Size n = 0; n < std::ssize(pools); ++n) {
    PoolSize& pool = *pools[n];
    const Size elements = (budget - more.bytes()) / (std::ssize(pools) - n) / width(precision);
    if (pool.slot_elements > 0)
      pool.slots += std::max<Size>(0, std::min(pool.most - pool.slots, elements / pool.slot_elements));
  }
  return more;
}

Buffers least_buffers(const Form& form, Precision precision, int threads) {
  const Size outer = form.sum().outer[0].space.size();
  Buffers buffers{.precision = precision, .work = WorkLayout(form.grid()).elements, .threads = threads};
  // The guide's table of outer pairs, with MPI's copy of it, and the grid.
  buffers.table_bytes = small_tables + 2 * outer * outer * width(Precision::fp64) +
                        std::ssize(form.grid().tile_triples()) * Size{sizeof(Three) + sizeof(Size)};
  for (int number = 0; number < std::ssize(form.operands()); ++number) {
    const Operand& operand = form.operands()[number];
    buffers.panels.push_back(panel_pool(form, number));
    for (int product = 0; product < std::ssize(operand.sums); ++product) {
      for (const Term& term : operand.sums[product].terms) add_boxes(form, operand, product, term, buffers);
    }
  }
  return buffers;
}

MemoryPlan::MemoryPlan(const Form& form, const TripleSettings& settings, const Machine& machine)
    : stage{"triples", form.sum().inputs}, least_fp64(least_buffers(form, Precision::fp64, settings.threads)) {
  // With a disk, the inputs stay in memory as far as the least buffers leave room.
  stage.own_bytes = least_fp64.bytes();
  const StageEstimate least = estimate(stage, machine);
  const Size held = least.planned_bytes - stage.own_bytes;
  floor_bytes = least.floor_bytes;
  Size budget = machine.bytes_per_rank - held;
  if (machine.has_nodes()) {
    // Panels are made from parts of blocks, again and again, so a copy on the node saves most of the traffic.
    Distributions distributions(machine);
    const Size bytes = Gathering(stage.held, distributions, machine).bytes_per_rank();
    if (bytes <= (budget - least_fp64.bytes()) / 2) {
      stage.gathered = stage.held;
      budget -= gathered_bytes = bytes;
    }
  }
  fp32 = least_buffers(form, Precision::fp32, settings.threads).grown(budget, machine.has_nodes());
  if (settings.mixed) budget = std::max(fp32.bytes(), least_fp64.bytes());
  fp64 = least_fp64.grown(budget, machine.has_nodes());
  stage.own_bytes = gathered_bytes + (settings.mixed ? budget : fp64.bytes());
}

}  // namespace torcc::triple
