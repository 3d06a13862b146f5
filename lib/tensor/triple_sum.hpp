#pragma once

#include "tensor/program.hpp"

namespace torcc {

/// A number that is a sum over six indices, of tensors that are never stored.
struct TripleSum {
  std::string name;
  /// The tensors that must hold their values when it starts. It leaves them as they are.
  std::vector<Tensor> inputs;
};

}  // namespace torcc
