#pragma once

#include <array>

#include "plan/disk_layout.hpp"
#include "store/store.hpp"

namespace torcc {

/// Cuts items into runs whose bytes are within `capacity`, or of one item, and appends them to `batches`.
template <class Item, class BytesOf>
void add_batches(const std::vector<Item>& items, Size capacity, const BytesOf& bytes_of,
                 std::vector<std::vector<Item>>& batches) {
  Size used = 0;
  for (const Item& item : items) {
    const Size bytes = bytes_of(item);
    if (&item == items.data() || used + bytes > capacity) {
      batches.emplace_back();
      used = 0;
    }
    batches.back().push_back(item);
    used += bytes;
  }
}

/// A pass over some of this rank's blocks of a tensor, to change them. Blocks in memory are changed where they are.
/// Those on disk pass through the staging buffer in batches, read ahead and written behind, so there is one Update at
/// a time. The writes are complete after Store::synchronize.
class Update {
 public:
  struct Change {
    Block block{};
    bool is_fresh = false;  ///< Its old values are not needed.
  };
  using Batch = std::vector<Change>;

  /// Starts reading. It cuts the batches further where it must. No block may come twice.
  Update(const Store& store, Tensor tensor, const std::vector<Batch>& batches);

  [[nodiscard]] const std::vector<Batch>& batches() const { return batches_; }
  /// Where the blocks of a batch are, until it is released. Batches are reached and released in order.
  std::vector<Reals> reach(std::size_t batch);
  void release(std::size_t batch);

 private:
  /// Calls `use` with each change of a batch, its place on disk and its place in the staging buffer.
  template <class Use>
  void for_each_staged(std::size_t batch, const Use& use) const;
  void read_ahead(std::size_t batch);
  [[nodiscard]] Size staged_bytes(const Block& block) const;

  const Store& store_;
  Tensor tensor_;
  std::vector<Batch> batches_;
  std::span<std::byte> staging_;  ///< Empty for a tensor in memory.
  std::array<DiskStore::Transfers, staged_batches> transfers_;
};

}  // namespace torcc
