#pragma once

#include "store/replicas.hpp"

namespace torcc {

/// Brings numbers within reach: those in this node's memory in place, others by a get or a read from disk, into a
/// buffer or a replica.
class Fetcher {
 public:
  /// Adds its gets to `traffic`.
  Fetcher(const Store& store, Replicas* replicas, std::span<std::byte> buffer, Traffic& traffic)
      : store_(&store), replicas_(replicas), buffer_(buffer), traffic_(&traffic) {}

  /// The numbers are there after `wait`, and stay until `clear`. A location is fetched once.
  Reals fetch(const Location& location, Size count);
  Reals fetch(const Tensor& tensor, const Block& stored);
  void wait();
  void clear();
  [[nodiscard]] Size free_bytes() const { return std::ssize(buffer_) - used_; }

 private:
  Reals start(const Location& location, Size count);
  void get(const Location& location, Size count, Reals into, Requests& requests);

  const Store* store_;
  Replicas* replicas_;
  std::span<std::byte> buffer_;
  Traffic* traffic_;
  Size used_ = 0;
  /// The count is part of the key, as an empty parcel starts where the next one does.
  std::map<std::tuple<const Window*, const ScratchFile*, int, Size, Size>, Reals> fetched_;
  Requests requests_;
  DiskStore::Transfers reads_;
};

/// The most bytes of its buffer that a Fetcher takes for these numbers; 0 if they are within reach.
Size fetch_room(const Location& location, Size count);
Size fetch_room(const Store& store, const Tensor& tensor, const Block& stored);

}  // namespace torcc
