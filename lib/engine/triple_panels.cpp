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
    : form_(form),
      reader_(engine, buffers),
      slots_(form, buffers, [this](const auto& panel, const auto& source) { fill(panel, source); }) {
  for (const PoolSize& pool : buffers.panels) pools_.emplace_back(pool.slots, pool.slot_elements, buffers.precision);
}

std::map<PanelName, Reals> PanelCache::fetch(const std::vector<PanelName>& names) {
  std::map<PanelName, Reals> panels;
  for (const auto& [name, slot] : slots_.fetch(names)) panels[name] = pools_[name.operand][slot];
  return panels;
}

void PanelCache::fill(const PanelSlots::Placed& panel, const std::optional<PanelSlots::Placed>& source) {
  const SlotMemory& pool = pools_[panel.name.operand];
  if (source) return reorder(source->name, pool[source->slot], panel.name, pool[panel.slot]);
  assemble(panel.name, pool[panel.slot]);
}

void PanelCache::assemble(const PanelName& name, Reals panel) {
  const Operand& operand = form_.operands()[name.operand];
  const Rows& rows = form_.rows(name);
  const Size elements = rows.elements * lane_count * form_.outer_size(name, 1 - name.order);
  apply(std::array{MoveList{Move::contiguous({}, panel, elements)}});
  std::array<Move::Dimension, 2> outer;
  for (int n = 0; n < 2; ++n) outer[n] = {form_.outer_size(name, n), 0, form_.outer_stride(name, n)};

  form_.for_each_box(name, [&](const PanelBox& box) {
    const Size depth = operand.sectors[box.sector].depth;
    const Size offset = rows.sectors[box.sector].offset + box.group.first_row * depth + box.piece.offset;
    const Scatter scatter{operand, box.group, box.piece, panel + offset * lane_count, depth * lane_count, outer};
    scatter.add(reader_.values(box.term, operand, box.binding), box.term.coefficient);
  });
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
