#pragma once

#include "core/buffer.hpp"
#include "core/precision.hpp"
#include "plan/slot_table.hpp"

namespace torcc {

/// Equal slots in one buffer.
class SlotMemory {
 public:
  SlotMemory(Size slots, Size slot_elements, Precision precision)
      : memory_(slots * slot_elements * width(precision)), precision_(precision), slot_elements_(slot_elements) {}

  Reals operator[](Size slot) const { return Reals(memory_.data(), precision_) + slot * slot_elements_; }

 private:
  Buffer memory_;
  Precision precision_;
  Size slot_elements_;
};

/// A SlotTable with its memory, and with no leases: the least recently used slot always gives way.
template <class Key>
class SlotPool {
 public:
  SlotPool(Size slots, Size slot_elements, Precision precision)
      : table_(slots), memory_(slots, slot_elements, precision) {}

  std::optional<Reals> find(const Key& key) {
    const auto slot = table_.find(key, no_lease);
    return slot ? std::optional(memory_[*slot]) : std::nullopt;
  }
  Reals insert(const Key& key) { return memory_[table_.insert(key, 0, no_lease, false)]; }

 private:
  SlotTable<Key> table_;
  SlotMemory memory_;
};

}  // namespace torcc
