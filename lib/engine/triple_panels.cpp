#include "engine/triple_panels.hpp"

#include "engine/triple_scatter.hpp"

namespace torcc::triple {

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
    const BoxPlace place{panel + offset * lane_count, depth * lane_count, lane_count, outer};
    apply(scatter(operand, box, reader_.values(box.term, operand, box.binding), place));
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
