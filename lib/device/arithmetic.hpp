#pragma once

#include "device/cache.hpp"
#include "kernel/division.hpp"
#include "kernel/move.hpp"

namespace torcc {

/// Moves, products, divisions and dots on a device, whose operands may be anywhere:
///
/// - In the device's memory.
/// - In a block of host memory that has been declared. That is copied when it is first needed and stays while there is
///   room; what is written to it reaches the host when it gives way or is written back.
/// - In other host memory. That is copied for one call, and is up to date when the call returns.
class DeviceArithmetic {
 public:
  explicit DeviceArithmetic(DeviceCache& cache) : cache_(cache) {}

  /// Blocks do not overlap, and no operand lies partly in one.
  void declare(std::span<std::byte> block);
  void write_back(std::span<std::byte> block);
  /// Without writing it back.
  void forget(std::span<std::byte> block);

  void apply(std::span<const MoveList> lists);
  void gemm(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, double beta, MatrixView c);
  void divide(std::span<const Division> divisions);
  /// For each list, the sum over its moves of factor * from * to. It waits for them.
  std::vector<double> dots(std::span<const MoveList> lists);

 private:
  using Pieces = std::map<const std::byte*, DeviceCache::Piece>;
  class Call;

  DeviceCache& cache_;
  Pieces blocks_;
};

}  // namespace torcc
