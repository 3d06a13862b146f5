#pragma once

#include "store/replicas.hpp"

namespace torcc {

/// Brings numbers within reach: those on this node in place, others by a get into a buffer or a replica.
class Fetcher {
 public:
  /// Adds the bytes that it gets to `remote_bytes`.
  Fetcher(const Store& store, Replicas* replicas, std::span<std::byte> buffer, double& remote_bytes)
      : store_(&store), replicas_(replicas), buffer_(buffer), remote_bytes_(&remote_bytes) {}

  /// The numbers are there after `wait`, and stay until `clear`. A location is fetched once.
  Reals fetch(const Location& location, Size count);
  Reals fetch(const Tensor& tensor, const Block& stored);
  void wait();
  void clear();
  [[nodiscard]] Size free_bytes() const { return std::ssize(buffer_) - used_; }

 private:
  void get(const Location& location, Size count, Reals into, Requests& requests);

  const Store* store_;
  Replicas* replicas_;
  std::span<std::byte> buffer_;
  double* remote_bytes_;
  Size used_ = 0;
  /// The count is part of the key, as an empty parcel starts where the next one does.
  std::map<std::tuple<const Window*, int, Size, Size>, Reals> fetched_;
  Requests requests_;
};

}  // namespace torcc
