#include "device/cache.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "core/error.hpp"

namespace torcc {

DeviceCache::Piece::~Piece() {
  if (data_ != nullptr) cache_->release(*this);
}

void DeviceCache::Piece::write_back() {
  TORCC_ASSERT(leases_ == 0);
  if (std::exchange(is_dirty_, false)) cache_->channel_.download(data_, home_, bytes_, last_use_);
}

bool DeviceCache::Lease::add(Piece& piece, const std::byte* contents) {
  if (!pieces_.empty() && pieces_.back() == &piece) return true;
  if (piece.data_ == nullptr && !cache_.place(piece, contents)) return false;
  cache_.placed_.splice(cache_.placed_.end(), cache_.placed_, piece.turn_);
  ++piece.leases_;
  pieces_.push_back(&piece);
  return true;
}

void DeviceCache::Lease::end() noexcept {
  // A device that has failed would only fail again, and hide the reason.
  const Ticket now = pieces_.empty() || std::uncaught_exceptions() > 0 ? 0 : cache_.channel_.mark();
  for (Piece* piece : pieces_) {
    --piece->leases_;
    piece->last_use_ = std::max(piece->last_use_, now);
  }
  pieces_.clear();
}

DeviceCache::DeviceCache(Device& device) : channel_(device) {
  TORCC_ASSERT(!std::exchange(device.has_cache_, true));
  add_gap(device.memory().data(), {device.capacity()});
}

std::byte* DeviceCache::reserve(Size bytes) {
  bytes = round_up(bytes, device_alignment);
  TORCC_ASSERT(placed_.empty() && gaps_.size() == 1 && bytes < gaps_.begin()->second.bytes);
  std::byte* start = gaps_.begin()->first;
  add_gap(start + bytes, {remove_gap(gaps_.begin()).bytes - bytes});
  channel_.device().discard({start, static_cast<std::size_t>(bytes)});
  return start;
}

bool DeviceCache::place(Piece& piece, const std::byte* contents) {
  const Size bytes = round_up(piece.bytes_, device_alignment);
  const auto best_gap = [&] { return gaps_by_size_.lower_bound({bytes, nullptr}); };
  for (auto next = placed_.begin(); best_gap() == gaps_by_size_.end();) {
    if (next == placed_.end()) return false;
    Piece& oldest = **next++;
    if (oldest.leases_ > 0) continue;
    oldest.write_back();
    release(oldest);
  }
  std::byte* start = best_gap()->second;
  const Gap gap = remove_gap(gaps_.find(start));
  if (gap.bytes > bytes) add_gap(start + bytes, {gap.bytes - bytes, gap.last_use});
  piece.cache_ = this;
  piece.data_ = start;
  piece.last_use_ = gap.last_use;
  piece.turn_ = placed_.insert(placed_.end(), &piece);
  if (contents != nullptr) {
    channel_.upload(contents, start, piece.bytes_, gap.last_use);
  } else {
    channel_.device().discard({start, static_cast<std::size_t>(bytes)});
  }
  return true;
}

void DeviceCache::release(Piece& piece) {
  placed_.erase(piece.turn_);
  std::byte* start = std::exchange(piece.data_, nullptr);
  Gap gap{round_up(piece.bytes_, device_alignment), piece.last_use_};
  const auto absorb = [&](Gaps::iterator neighbour) {
    start = std::min(start, neighbour->first);
    const Gap more = remove_gap(neighbour);
    gap = {gap.bytes + more.bytes, std::max(gap.last_use, more.last_use)};
  };
  if (const auto after = gaps_.find(start + gap.bytes); after != gaps_.end()) absorb(after);
  if (auto before = gaps_.lower_bound(start); before != gaps_.begin()) {
    --before;
    if (before->first + before->second.bytes == start) absorb(before);
  }
  add_gap(start, gap);
}

void DeviceCache::add_gap(std::byte* start, Gap gap) {
  gaps_[start] = gap;
  gaps_by_size_.emplace(gap.bytes, start);
}

DeviceCache::Gap DeviceCache::remove_gap(Gaps::iterator gap) {
  const Gap removed = gap->second;
  gaps_by_size_.erase({removed.bytes, gap->first});
  gaps_.erase(gap);
  return removed;
}

}  // namespace torcc
