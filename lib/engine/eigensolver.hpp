#pragma once

#include <functional>
#include <span>

#include "comm/world.hpp"
#include "core/matrix.hpp"
#include "tensor/engine.hpp"

namespace torcc {

/// A real symmetric matrix to diagonalise, wherever its elements are kept.
struct Eigenproblem {
  Size order = 0;
  /// Not collective. Copies a part of the matrix to dense row-major memory.
  std::function<void(Range rows, Range columns, std::span<double> values)> read;
  /// Given all eigenvalues in ascending order, says how many of the lowest are not wanted.
  std::function<Size(const std::vector<double>& values)> unwanted = [](const std::vector<double>&) { return 0; };
};

/// A diagonal block of a two-index tensor that the engine holds.
Eigenproblem block_problem(Engine& engine, const Tensor& tensor, Range block,
                           decltype(Eigenproblem::unwanted) unwanted);

/// The matrix must outlive the problem.
Eigenproblem matrix_problem(const Matrix& matrix);
/// Only the rows and columns `chosen`, which ascend.
Eigenproblem restricted(const Eigenproblem& problem, const std::vector<Size>& chosen);
inline Eigenproblem submatrix_problem(const Matrix& matrix, const std::vector<Size>& chosen) {
  return restricted(matrix_problem(matrix), chosen);
}

struct Eigensystem {
  std::vector<double> values;  ///< The wanted ones, ascending.
  Matrix vectors;              ///< One a row.
};

/// On this rank alone, with LAPACK.
std::vector<Eigensystem> diagonalize(const std::vector<Eigenproblem>& problems);

/// Collective; every rank gets the same bits. Large matrices are spread over the ranks for ScaLAPACK, and small ones
/// are dealt out whole.
std::vector<Eigensystem> diagonalize(const World& world, const std::vector<Eigenproblem>& problems);

/// The most that the collective call takes on a rank, beside its results, for `count` matrices of up to `order`.
Size eigensolver_bytes(Size order, Size count, int ranks);

/// The order from which a matrix goes to ScaLAPACK. Tests lower it.
Size& least_distributed_order();

}  // namespace torcc
