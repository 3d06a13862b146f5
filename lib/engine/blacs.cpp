#include "engine/blacs.hpp"

#include <algorithm>
#include <climits>

extern "C" {
int Csys2blacs_handle(MPI_Comm);
void Cfree_blacs_system_handle(int);
void Cblacs_gridinit(int*, const char*, int, int);
void Cblacs_gridexit(int);
}

namespace torcc {

int blas_integer(Size value) {
  TORCC_ASSERT(value <= INT_MAX);
  return static_cast<int>(value);
}

BlacsGrid::BlacsGrid(const World& world, int rows, int columns) : context_(Csys2blacs_handle(world.communicator())) {
  const int system = context_;
  Cblacs_gridinit(&context_, "Row", rows, columns);
  Cfree_blacs_system_handle(system);
}

BlacsGrid::~BlacsGrid() {
  if (context_ >= 0) Cblacs_gridexit(context_);  // Ranks beyond the grid have none.
}

std::array<int, 9> BlacsGrid::descriptor(Size rows, Size columns, Size block_rows, Size block_columns,
                                         Size local_stride) const {
  constexpr int dense = 1;
  return {dense,
          context_,
          blas_integer(rows),
          blas_integer(columns),
          blas_integer(block_rows),
          blas_integer(block_columns),
          0,
          0,
          blas_integer(std::max<Size>(local_stride, 1))};
}

}  // namespace torcc
