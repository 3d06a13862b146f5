#pragma once

#include "store/store.hpp"

namespace torcc {

/// Brings numbers within reach: those on this node in place, others by a get into a buffer.
class Fetcher {
 public:
  /// Adds the bytes that it gets to `remote_bytes`.
  Fetcher(std::span<std::byte> buffer, double& remote_bytes) : buffer_(buffer), remote_bytes_(&remote_bytes) {}

  /// The numbers are there after `wait`, and stay until `clear`. A location is fetched once.
  Reals fetch(const Location& location, Size count);
  void wait() { requests_.wait(); }
  void clear();
  [[nodiscard]] Size free_bytes() const { return std::ssize(buffer_) - used_; }

 private:
  std::span<std::byte> buffer_;
  double* remote_bytes_;
  Size used_ = 0;
  /// The count is part of the key, as an empty parcel starts where the next one does.
  std::map<std::tuple<const Window*, int, Size, Size>, Reals> fetched_;
  Requests requests_;
};

}  // namespace torcc
