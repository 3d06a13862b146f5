#pragma once

#include <memory>
#include <string>

#include "core/precision.hpp"
#include "tensor/shape.hpp"

namespace torcc {

struct Term;
struct Product;

/// A name for data that an Engine holds. Copies name the same data.
class Tensor {
 public:
  Tensor() = default;
  Tensor(std::string name, const Indices& modes, const std::vector<Symmetry>& symmetries = {});
  Tensor(std::string name, Shape shape, Precision precision = Precision::fp64);
  /// A tensor that is never stored whole: the engine computes blocks from `definition` where a product needs them.
  static Tensor defined(std::string name, const Indices& modes, const std::vector<Symmetry>& symmetries,
                        const Product& definition);

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const Shape& shape() const;
  /// Of its storage where a stage holds it. Intermediates take the precision of the run.
  [[nodiscard]] Precision precision() const;
  /// Null unless it is defined. Its free indices are `defining_indices`.
  [[nodiscard]] const Product* definition() const;
  [[nodiscard]] const Indices& defining_indices() const;

  /// The tensor with indices, which may run over subspaces of its modes.
  template <class... Letters>
  Term operator()(const Letters&... indices) const;
  [[nodiscard]] Term at(Indices indices) const;

  bool operator==(const Tensor&) const = default;
  bool operator<(const Tensor& other) const { return serial() < other.serial(); }

 private:
  /// Orders tensors alike on all ranks, as addresses would not.
  [[nodiscard]] Size serial() const;

  struct Declaration;
  std::shared_ptr<Declaration> declaration_;
};

/// coefficient * tensor(indices)
struct Term {
  Tensor tensor;
  Indices indices;
  double coefficient = 1;
};

template <class... Letters>
Term Tensor::operator()(const Letters&... indices) const {
  return at(Indices{indices...});
}

}  // namespace torcc
