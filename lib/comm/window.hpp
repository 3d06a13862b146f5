#pragma once

#include <mpi.h>

#include <optional>

#include "comm/node_memory.hpp"
#include "comm/requests.hpp"
#include "comm/world.hpp"
#include "core/buffer.hpp"

namespace torcc {

/// Zeroed memory on every rank that all ranks can reach: by loads and stores within a node, by gets and puts
/// between nodes. Making and destroying one are collective. `synchronize` orders all accesses to all windows.
class Window {
 public:
  Window(const World& world, Size bytes);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  /// A rank's memory, or null if the rank is on another node.
  [[nodiscard]] std::byte* address(int rank) const;
  void get(int rank, Size offset, std::span<std::byte> into, Requests& requests) const;
  /// Complete on return.
  void put(int rank, Size offset, std::span<const std::byte> from) const;
  /// Atomically adds to a Size in a rank's memory, and returns what was there.
  [[nodiscard]] Size fetch_and_add(int rank, Size offset, Size increment) const;

  /// A barrier, after which every rank sees all earlier writes. Returns whether any rank raised its flag.
  static bool synchronize(const World& world, bool flag = false);

 private:
  World world_;
  Buffer unshared_;
  std::optional<NodeMemory> shared_;
  MPI_Win remote_ = MPI_WIN_NULL;
};

}  // namespace torcc
