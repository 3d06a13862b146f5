#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "comm/requests.hpp"
#include "comm/world.hpp"
#include "core/buffer.hpp"

namespace torcc {

/// Lets ranks reach each other's files, where a disk belongs to one node: a thread of each rank reads and writes for
/// the others. Making and destroying one are collective.
class FileService {
 public:
  /// A place in one of a rank's files.
  struct Place {
    Size file = 0, offset = 0;
  };
  using Access = std::function<void(Place, std::span<std::byte>)>;

  static constexpr Size piece_bytes = Size{1} << 20, pieces_in_flight = 3;
  static constexpr Size buffer_bytes = pieces_in_flight * piece_bytes;

  /// The thread calls `read` and `write` with page-aligned memory.
  FileService(const World& world, Access read, Access write);
  FileService(const FileService&) = delete;
  FileService& operator=(const FileService&) = delete;
  ~FileService();

  void get(int rank, Place place, std::span<std::byte> into, Requests& requests);
  /// Complete on return.
  void put(int rank, Place place, std::span<const std::byte> from);

 private:
  struct Order {
    Place place;
    int bytes = 0, writes = 0;
  };
  void serve();
  void answer(int rank, std::byte* buffer, Requests& requests);

  World world_;
  Access read_, write_;
  MPI_Comm channel_ = MPI_COMM_NULL;
  Buffer buffer_{buffer_bytes};
  /// Answers are told apart by their order alone, so an order and its receive are posted as one.
  std::mutex ordering_;
  std::atomic<bool> ending_ = false;
  std::thread server_;
};

}  // namespace torcc
