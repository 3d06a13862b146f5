#include "store/fetcher.hpp"

#include "plan/disk_layout.hpp"

namespace torcc {
namespace {

/// Whether the numbers are read as whole pages, with no copy.
bool is_paged(const Location& location, Size count) {
  return location.file != nullptr && location.offset % page_bytes == 0 &&
         count * width(location.precision) >= least_aligned_bytes;
}

}  // namespace

Size fetch_room(const Location& location, Size count) {
  if (location.address().bytes != nullptr) return 0;
  const Size bytes = padded(count) * width(location.precision);
  return is_paged(location, count) ? whole_pages(bytes) + page_bytes : bytes;
}

Size fetch_room(const Store& store, const Tensor& tensor, const Block& stored) {
  return fetch_room(store.locate(tensor, stored), tensor.shape().volume(stored));
}

void Fetcher::get(const Location& location, Size count, Reals into, Requests& requests) {
  const Size bytes = count * width(location.precision);
  location.window->get(location.rank, location.offset, {into.bytes, static_cast<std::size_t>(bytes)}, requests);
  traffic_->remote_bytes += static_cast<double>(bytes);
  ++traffic_->messages;
}

Reals Fetcher::start(const Location& location, Size count) {
  TORCC_ASSERT(fetch_room(location, count) <= free_bytes());
  Size bytes = count * width(location.precision);
  if (is_paged(location, count)) {
    const auto address = reinterpret_cast<Size>(buffer_.data() + used_);
    used_ += whole_pages(address) - address;
    bytes = whole_pages(bytes);
  }
  const Reals into(buffer_.data() + used_, location.precision);
  used_ += std::max(bytes, padded(count) * width(location.precision));
  if (location.file == nullptr) {
    get(location, count, into, requests_);
  } else {
    store_->disk().start_read(location.in_file(), {into.bytes, static_cast<std::size_t>(bytes)}, reads_);
  }
  return into;
}

Reals Fetcher::fetch(const Location& location, Size count) {
  if (const Reals near = location.address(); near.bytes != nullptr) return near;
  const auto [entry, is_new] =
      fetched_.try_emplace({location.window, location.file, location.rank, location.offset, count});
  if (is_new) entry->second = start(location, count);
  return entry->second;
}

Reals Fetcher::fetch(const Tensor& tensor, const Block& stored) {
  const Location location = store_->locate(tensor, stored);
  const Size count = tensor.shape().volume(stored);
  if (replicas_ == nullptr || location.address().bytes != nullptr) return fetch(location, count);
  const Replicas::Copy copy = replicas_->claim(tensor, stored, location.precision);
  if (copy.data.bytes == nullptr) return fetch(location, count);
  if (copy.is_stale) get(location, count, copy.data, replicas_->requests());
  return copy.data;
}

void Fetcher::wait() {
  requests_.wait();
  if (replicas_ != nullptr) replicas_->requests().wait();
  if (store_->has_disk()) store_->disk().wait(reads_);
}

void Fetcher::clear() {
  wait();
  fetched_.clear();
  used_ = 0;
}

}  // namespace torcc
