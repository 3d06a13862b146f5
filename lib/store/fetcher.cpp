#include "store/fetcher.hpp"

namespace torcc {

void Fetcher::get(const Location& location, Size count, Reals into, Requests& requests) {
  const Size bytes = count * width(location.precision);
  location.window->get(location.rank, location.offset, {into.bytes, static_cast<std::size_t>(bytes)}, requests);
  *remote_bytes_ += static_cast<double>(bytes);
}

Reals Fetcher::fetch(const Location& location, Size count) {
  if (const Reals near = location.address(); near.bytes != nullptr) return near;
  const auto [entry, is_new] = fetched_.try_emplace({location.window, location.rank, location.offset, count});
  if (is_new) {
    TORCC_ASSERT(count * width(location.precision) <= free_bytes());
    entry->second = {buffer_.data() + used_, location.precision};
    used_ += padded(count) * width(location.precision);
    get(location, count, entry->second, requests_);
  }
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
}

void Fetcher::clear() {
  wait();
  fetched_.clear();
  used_ = 0;
}

}  // namespace torcc
