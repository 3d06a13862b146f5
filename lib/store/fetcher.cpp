#include "store/fetcher.hpp"

namespace torcc {

Reals Fetcher::fetch(const Location& location, Size count) {
  if (const Reals near = location.address(); near.bytes != nullptr) return near;
  const auto [entry, is_new] = fetched_.try_emplace({location.window, location.rank, location.offset, count});
  if (is_new) {
    const Size bytes = count * width(location.precision);
    TORCC_ASSERT(bytes <= free_bytes());
    location.window->get(location.rank, location.offset, buffer_.subspan(used_, bytes), requests_);
    entry->second = {buffer_.data() + used_, location.precision};
    used_ += padded(count) * width(location.precision);
    *remote_bytes_ += static_cast<double>(bytes);
  }
  return entry->second;
}

void Fetcher::clear() {
  wait();
  fetched_.clear();
  used_ = 0;
}

}  // namespace torcc
