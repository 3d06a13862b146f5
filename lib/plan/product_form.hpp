#pragma once

#include "plan/sector.hpp"
#include "tensor/program.hpp"

namespace torcc {

/// One matrix of a product: an operand, gathered from its terms, or the result, scattered to them.
struct MatrixForm {
  /// For each parity of the product.
  std::vector<std::vector<MatrixTerm>> terms;
  /// Whether its panels are column-major, to keep the tensor's contiguous index contiguous.
  bool transposed = false;

  [[nodiscard]] const Tensor& tensor() const { return terms[0][0].term.tensor; }
};

/// A product line as matrix products, whatever the machine.
struct ProductForm {
  MatrixForm left, right, result;  ///< [rows, depth], [depth, columns] and [rows, columns]
  std::vector<Sector> sectors;
  bool triangular = false;

  /// With `uses_mirrors`, the symmetric part of a defined operand gets sectors of its own.
  explicit ProductForm(const ProductLine& line, bool uses_mirrors = true);
  [[nodiscard]] const MatrixForm& of(Role role) const {
    return role == Role::result ? result : (role == Role::left ? left : right);
  }
};

}  // namespace torcc
