#pragma once

#include "tensor/program.hpp"

namespace torcc {

/// P(x/yz): the identity, plus `sign` times the exchange of x with y and that of x with z.
Permutations P(const Indices& x, const Indices& y, const Indices& z, double sign);

/// permutations(the sum of the products). The products' left operands have the same free letters, as have their right
/// ones. Each sums over one letter or none, and each operand has some of both the inner and the outer letters.
struct PermutedProducts {
  Permutations permutations;
  std::vector<Product> products;
};

/// A number that is a sum over six indices, of tensors X and Y that are never stored:
///
///     factor * form(X) (X + Y) / denominator
///
/// Once summed over the inner letters, this must be the same for every order of the outer ones.
struct TripleSum {
  /// The tensors that must hold their values when it starts. It leaves them as they are.
  std::vector<Tensor> inputs;
  Indices inner, outer;  ///< Three letters each, over one space each.
  PermutedProducts X, Y;
  double factor = 1;
  Permutations form;        ///< Of the inner letters.
  Denominator denominator;  ///< Symmetric in the inner letters, and in the outer ones.
  /// Whether X and Y change sign when the last two inner letters, or any two outer ones, are exchanged. Their
  /// permutations must then leave the inner letters alone, and one operand must have both of the last two.
  bool antisymmetric = false;
  /// A stored tensor over (inner, outer, inner, outer) that is large where the terms are. It only steers sampling.
  Tensor guide;
};

}  // namespace torcc
