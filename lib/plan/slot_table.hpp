#pragma once

#include <algorithm>
#include <array>
#include <list>
#include <map>
#include <optional>

#include "core/error.hpp"
#include "core/size.hpp"

namespace torcc {

/// A lease that has always run out.
inline constexpr Size no_lease = -1;

/// Which key is in which slot of a cache, which gives up the one least recently used. Time is the caller's: a slot
/// that is used with a `lease` stays until `now` has passed it.
template <class Key>
class SlotTable {
 public:
  explicit SlotTable(Size slots) : slots_(slots) {}
  SlotTable(SlotTable&&) noexcept = default;

  std::optional<Size> find(const Key& key, Size lease) {
    const auto found = places_.find(key);
    return found == places_.end() ? std::nullopt : std::optional(use(found->second, lease));
  }

  /// A slot for the caller to fill. One that is `cheap` to fill again takes the place of another such if it can.
  Size insert(const Key& key, Size now, Size lease, bool cheap) {
    Queue taken = take(now, cheap);
    const auto slot = taken.begin();
    *slot = {key, slot->number, cheap};
    queues_[cheap].splice(queues_[cheap].end(), taken);
    return use(places_[key] = slot, lease);
  }

 private:
  struct Slot {
    Key key;
    Size number = 0;
    bool cheap = false;
    Size lease = no_lease, last_use = 0;
  };
  /// The least recently used first.
  using Queue = std::list<Slot>;

  Queue take(Size now, bool cheap) {
    const auto is_free = [&](const Slot& slot) { return slot.lease < now; };
    auto slot = std::ranges::find_if(queues_[true], is_free);
    const bool has_cheap = slot != queues_[true].end();
    if (!cheap || !has_cheap) {
      if (std::ssize(places_) < slots_) return {Slot{.number = std::ssize(places_)}};
      const auto dear = std::ranges::find_if(queues_[false], is_free);
      const bool has_dear = dear != queues_[false].end();
      TORCC_ASSERT(has_cheap || has_dear);
      if (has_dear && (!has_cheap || dear->last_use < slot->last_use)) slot = dear;
    }
    places_.erase(slot->key);
    Queue taken;
    taken.splice(taken.end(), queues_[slot->cheap], slot);
    return taken;
  }

  Size use(typename Queue::iterator slot, Size lease) {
    slot->lease = std::max(slot->lease, lease);
    slot->last_use = ++uses_;
    queues_[slot->cheap].splice(queues_[slot->cheap].end(), queues_[slot->cheap], slot);
    return slot->number;
  }

  Size slots_, uses_ = 0;
  std::array<Queue, 2> queues_;  ///< By whether they are cheap.
  std::map<Key, typename Queue::iterator> places_;
};

}  // namespace torcc
