#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "core/buffer.hpp"
#include "core/error.hpp"
#include "core/precision.hpp"

namespace torcc {

/// A cache of equal slots in one buffer, which gives up the one least recently used. Time is the caller's: a slot that
/// is used with a `lease` stays until `now` has passed it.
template <class Key>
class SlotPool {
 public:
  SlotPool(Size slots, Size slot_elements, Precision precision)
      : memory_(slots * slot_elements * width(precision)),
        origin_(memory_.data(), precision),
        slot_elements_(slot_elements),
        slots_(slots) {}

  std::optional<Reals> find(const Key& key, Size lease) {
    const auto found = places_.find(key);
    return found == places_.end() ? std::nullopt : std::optional(use(found->second, lease));
  }

  /// A slot for the caller to fill. One that is `cheap` to fill again takes the place of another such if it can.
  Reals insert(const Key& key, Size now, Size lease, bool cheap) {
    const auto slot = std::ranges::min_element(slots_, {}, [&](const Slot& other) {
      return std::tuple(other.lease >= now, !(cheap && other.cheap), other.last_use);
    });
    TORCC_ASSERT(slot->lease < now);
    if (slot->key) places_.erase(*slot->key);
    *slot = {key, cheap};
    return use(places_[key] = slot - slots_.begin(), lease);
  }

 private:
  struct Slot {
    std::optional<Key> key;
    bool cheap = false;
    Size lease = -1, last_use = 0;
  };

  Reals use(Size place, Size lease) {
    slots_[place].lease = std::max(slots_[place].lease, lease);
    slots_[place].last_use = ++uses_;
    return origin_ + place * slot_elements_;
  }

  Buffer memory_;
  Reals origin_;
  Size slot_elements_, uses_ = 0;
  std::vector<Slot> slots_;
  std::map<Key, Size> places_;
};

}  // namespace torcc
