#pragma once

#include "comm/world.hpp"

namespace torcc {

/// Zeroed memory that the ranks of a node share, with a part for each. Making it is collective on the node.
///
/// MPI's shared windows lie at any address, so they get no huge pages, and take ten times as long to make and free.
class NodeMemory {
 public:
  NodeMemory(const World& world, Size bytes);
  NodeMemory(const NodeMemory&) = delete;
  NodeMemory& operator=(const NodeMemory&) = delete;
  ~NodeMemory();

  /// Of the rank with that place on the node; it starts on a page.
  [[nodiscard]] std::byte* part(int place) const { return start_ + place * part_bytes_; }

 private:
  void map(const World& world);
  void touch(int place) const;

  Size part_bytes_, bytes_;
  void* addresses_;  ///< With room to start on a huge page.
  std::byte* start_ = nullptr;
};

}  // namespace torcc
