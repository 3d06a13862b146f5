#pragma once

#include <array>

#include "comm/world.hpp"

namespace torcc {

int blas_integer(Size value);

/// A BLACS context over the first rows x columns ranks, in row-major order. Making one is collective.
class BlacsGrid {
 public:
  BlacsGrid(const World& world, int rows, int columns);
  BlacsGrid(const BlacsGrid&) = delete;
  BlacsGrid& operator=(const BlacsGrid&) = delete;
  ~BlacsGrid();

  /// Of a column-major matrix that is dealt in blocks from the grid's first place on.
  [[nodiscard]] std::array<int, 9> descriptor(Size rows, Size columns, Size block_rows, Size block_columns,
                                              Size local_stride) const;

 private:
  int context_ = -1;
};

}  // namespace torcc
