#include "plan/triple_slots.hpp"

namespace torcc::triple {

PanelSlots::PanelSlots(const Form& form, const Buffers& buffers, Fill fill)
    : form_(form), fill_(std::move(fill)), extra_lease_(buffers.prefetches ? 1 : 0) {
  for (const PoolSize& pool : buffers.panels) tables_.emplace_back(pool.slots);
}

std::map<PanelName, Size> PanelSlots::fetch(const std::vector<PanelName>& names) {
  const Size lease = ++now_ + extra_lease_;
  // Those at hand are leased first, so that making the others cannot evict them.
  for (const PanelName& name : names) tables_[name.operand].find(name, lease);
  std::map<PanelName, Size> slots;
  for (const PanelName& name : names) slots[name] = make(name, lease);
  return slots;
}

Size PanelSlots::make(const PanelName& name, Size lease) {
  SlotTable<PanelName>& table = tables_[name.operand];
  if (const auto kept = table.find(name, lease)) return *kept;
  std::optional<Placed> source;
  // The source needs no lease: it is the most recently used, and the pool has a slot to spare.
  if (const PanelName first = form_.as_assembled(name); first != name) source = {first, make(first, no_lease)};
  const Size slot = table.insert(name, now_, lease, source.has_value());
  fill_({name, slot}, source);
  return slot;
}

std::vector<Range> claimable_ranges(const std::vector<Range>& tasks, int ranks) {
  constexpr Size shortest_range = 16;
  Size left = 0;
  for (const Range& range : tasks) left += range.size();
  // Tasks differ in cost, so no range may be a large part of a rank's share.
  const Size longest = left / (24 * ranks);
  std::vector<Range> ranges;
  for (Range range : tasks) {
    while (!range.empty()) {
      const Size wanted = ranks == 1 ? left : std::min(longest, left / (4 * ranks));
      const Size length = std::min(range.size(), std::max(wanted, shortest_range));
      ranges.push_back({range.begin, range.begin + length});
      range.begin += length;
      left -= length;
    }
  }
  return ranges;
}

}  // namespace torcc::triple
