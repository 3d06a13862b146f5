#include "engine/triple_panels.hpp"

#include "kernel/move.hpp"

namespace torcc::triple {
namespace {

/// Adds a term's values on one group of rows and one piece of the depth to their place in a panel.
struct Scatter {
  const Operand& operand;
  const Rows::Group& group;
  const DepthSector::Piece& piece;
  Reals to;
  Size row_stride = 0;
  std::array<Move::Dimension, 2> outer;

  void add(BoxReader::Values values, double factor) const {
    Move move{.factor = factor, .adds = true};
    for (std::size_t n = 0; n < operand.outer.size(); ++n) {
      move.dimensions[n] = {outer[n].size, values.strides[operand.outer[n].letter], outer[n].to_stride};
    }
    if (piece.letter) move.dimensions[2] = {piece.stretch.range.size(), values.strides[*piece.letter], lane_count};
    // A move covers the last inner letter, whose range may depend on the first.
    const Range first = operand.inner.size() == 2 ? group.stretches[0].range : Range{0, 1};
    const Range last = group.stretches.back().range;
    std::vector<MoveList> lists;
    move.to = to;
    for (Size x = first.begin; x < first.end; ++x) {
      const Size count = operand.triangular ? std::clamp(x, last.begin, last.end) - last.begin : last.size();
      move.from = values.data + (x - first.begin) * values.strides[operand.inner.front().letter];
      move.dimensions[3] = {count, values.strides[operand.inner.back().letter], row_stride};
      if (count > 0) lists.push_back({move});
      move.to = move.to + count * row_stride;
    }
    apply(lists);
  }
};

}  // namespace

PanelCache::PanelCache(Engine& engine, const Form& form, const Buffers& buffers)
    : form_(form), reader_(engine, buffers), extra_lease_(buffers.prefetches ? 1 : 0) {
  for (const PoolSize& pool : buffers.panels) pools_.emplace_back(pool.slots, pool.slot_elements, buffers.precision);
}

std::map<PanelName, Reals> PanelCache::fetch(const std::vector<PanelName>& names) {
  const Size lease = ++now_ + extra_lease_;
  // Those at hand are leased first, so that making the others cannot evict them.
  for (const PanelName& name : names) pools_[name.operand].find(name, lease);
  std::map<PanelName, Reals> panels;
  for (const PanelName& name : names) panels[name] = make(name, lease);
  return panels;
}

/// The lanes run over the earlier tile, as they do in most cells.
PanelName PanelCache::assembled_order(PanelName name) const {
  const bool second = form_.operands()[name.operand].outer.size() == 2 && name.tiles[1] <= name.tiles[0];
  name.order = second ? PanelName::lanes_over_second : PanelName::lanes_over_first;
  return name;
}

Reals PanelCache::make(const PanelName& name, Size lease) {
  SlotPool<PanelName>& pool = pools_[name.operand];
  if (const auto kept = pool.find(name, lease)) return *kept;
  const PanelName source = assembled_order(name);
  if (source == name) {
    const Reals panel = pool.insert(name, now_, lease, false);
    assemble(name, panel);
    return panel;
  }
  // The source needs no lease: it is the most recently used, and the pool has a slot to spare.
  const Reals from = make(source, -1);
  const Reals panel = pool.insert(name, now_, lease, true);
  reorder(source, from, name, panel);
  return panel;
}

void PanelCache::assemble(const PanelName& name, Reals panel) {
  const Operand& operand = form_.operands()[name.operand];
  const Rows& rows = form_.rows(name);
  const Size elements = rows.elements * lane_count * form_.outer_size(name, 1 - name.order);
  apply(std::array{MoveList{Move::contiguous({}, panel, elements)}});
  std::array<Move::Dimension, 2> outer;
  for (int n = 0; n < 2; ++n) outer[n] = {form_.outer_size(name, n), 0, form_.outer_stride(name, n)};

  Binding binding = form_.binding(name);
  for (std::size_t s = 0; s < rows.sectors.size(); ++s) {
    const Size depth = operand.sectors[s].depth;
    for (const Rows::Group& group : rows.sectors[s].groups) {
      for (std::size_t n = 0; n < operand.inner.size(); ++n) binding[operand.inner[n].letter] = group.stretches[n];
      for (const DepthSector::Piece& piece : operand.sectors[s].pieces) {
        if (piece.letter) binding[*piece.letter] = piece.stretch;
        const Size offset = rows.sectors[s].offset + group.first_row * depth + piece.offset;
        const Scatter scatter{operand, group, piece, panel + offset * lane_count, depth * lane_count, outer};
        for (const Term& term : operand.sums[piece.product].terms) {
          if (!vanishes(term, binding)) scatter.add(reader_.values(term, operand, binding), term.coefficient);
        }
      }
    }
  }
}

void PanelCache::reorder(const PanelName& from_name, Reals from, const PanelName& to_name, Reals to) const {
  const Rows& rows = form_.rows(to_name);
  Move move{from, to};
  for (int n = 0; n < 2; ++n) {
    move.dimensions[n] = {form_.outer_size(to_name, n), form_.outer_stride(from_name, n),
                          form_.outer_stride(to_name, n)};
  }
  std::vector<MoveList> lists;
  if (to_name.order != PanelName::scalars) {
    move.dimensions[2] = {rows.elements, lane_count, lane_count};
    lists.push_back({move});
  }
  for (std::size_t s = 0; to_name.order == PanelName::scalars && s < rows.sectors.size(); ++s) {
    const Size depth = form_.operands()[to_name.operand].sectors[s].depth;
    for (const Range& strip : rows.sectors[s].strips()) {
      const Size offset = rows.sectors[s].offset + strip.begin * depth;
      move.from = from + offset * lane_count;
      move.to = to + offset;
      move.dimensions[2] = {depth, lane_count, strip.size()};
      move.dimensions[3] = {strip.size(), depth * lane_count, 1};
      lists.push_back({move});
    }
  }
  apply(lists);
}

}  // namespace torcc::triple
