#include "store/update.hpp"

namespace torcc {

Update::Update(const Store& store, Tensor tensor, const std::vector<Batch>& batches)
    : store_(store), tensor_(std::move(tensor)) {
  if (!store.is_on_disk(tensor_)) {
    batches_ = batches;
    return;
  }
  staging_ = store.staging();
  const auto bytes_of = [&](const Change& change) { return staged_bytes(change.block); };
  for (const Batch& batch : batches) add_batches(batch, std::ssize(staging_) / staged_batches, bytes_of, batches_);
  for (std::size_t batch = 0; batch < staged_batches; ++batch) read_ahead(batch);
}

Size Update::staged_bytes(const Block& block) const {
  return whole_pages(tensor_.shape().volume(block) * width(store_.precision(tensor_)));
}

template <class Use>
void Update::for_each_staged(std::size_t batch, const Use& use) const {
  const std::size_t slot_bytes = staging_.size() / staged_batches;
  std::span<std::byte> slot = staging_.subspan(batch % staged_batches * slot_bytes, slot_bytes);
  for (const Change& change : batches_[batch]) {
    const Size bytes = staged_bytes(change.block);
    TORCC_ASSERT(bytes <= std::ssize(slot));
    use(change, store_.locate(tensor_, change.block).in_file(), slot.first(bytes));
    slot = slot.subspan(bytes);
  }
}

void Update::read_ahead(std::size_t batch) {
  if (batch >= batches_.size()) return;
  DiskStore::Transfers& transfers = transfers_[batch % staged_batches];
  store_.disk().wait(transfers);
  for_each_staged(batch, [&](const Change& change, const FilePlace& place, std::span<std::byte> staged) {
    if (!change.is_fresh) store_.disk().start_read(place, staged, transfers);
  });
}

std::vector<Reals> Update::reach(std::size_t batch) {
  std::vector<Reals> blocks;
  if (staging_.empty()) {
    for (const Change& change : batches_[batch]) blocks.push_back(store_.locate(tensor_, change.block).address());
    return blocks;
  }
  // The last batch is still being written, but the one before it has had time.
  if (batch >= 2) read_ahead(batch - 2 + staged_batches);
  store_.disk().wait(transfers_[batch % staged_batches]);
  for_each_staged(batch, [&](const Change&, const FilePlace&, std::span<std::byte> staged) {
    blocks.emplace_back(staged.data(), store_.precision(tensor_));
  });
  return blocks;
}

void Update::release(std::size_t batch) {
  if (staging_.empty()) return;
  for_each_staged(batch, [&](const Change&, const FilePlace& place, std::span<std::byte> staged) {
    store_.disk().start_write(place, staged, transfers_[batch % staged_batches]);
  });
}

}  // namespace torcc
