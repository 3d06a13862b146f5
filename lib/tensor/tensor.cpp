#include "tensor/tensor.hpp"

#include <atomic>

#include "core/error.hpp"
#include "tensor/expression.hpp"

namespace torcc {

struct Tensor::Declaration {
  std::string name;
  Shape shape;
  Precision precision;
  Size serial;
  std::optional<Product> definition;
  Indices defining_indices;
};

Tensor::Tensor(std::string name, const Indices& modes, const std::vector<Symmetry>& symmetries)
    : Tensor(std::move(name), Shape(modes, symmetries)) {}

Tensor::Tensor(std::string name, Shape shape, Precision precision) {
  static std::atomic<Size> declared = 0;
  declaration_ = std::make_shared<Declaration>(Declaration{std::move(name), std::move(shape), precision, declared++});
}

Tensor Tensor::defined(std::string name, const Indices& modes, const std::vector<Symmetry>& symmetries,
                       const Product& definition) {
  TORCC_ASSERT(definition.left.terms.size() == 1 && definition.right.terms.size() == 1);
  TORCC_ASSERT(definition.permutations.is_identity() && !definition.triangular);
  Tensor tensor(std::move(name), modes, symmetries);
  tensor.declaration_->definition = definition;
  tensor.declaration_->defining_indices = modes;
  return tensor;
}

const std::string& Tensor::name() const { return declaration_->name; }
const Shape& Tensor::shape() const { return declaration_->shape; }
Precision Tensor::precision() const { return declaration_->precision; }
const Product* Tensor::definition() const { return declaration_->definition ? &*declaration_->definition : nullptr; }
const Indices& Tensor::defining_indices() const { return declaration_->defining_indices; }
Size Tensor::serial() const { return declaration_->serial; }

Term Tensor::at(Indices indices) const {
  TORCC_ASSERT(std::ssize(indices) == shape().order());
  for (int mode = 0; mode < shape().order(); ++mode) {
    TORCC_ASSERT(shape().space(mode).contains(indices[mode].space) && position(indices, indices[mode]) == mode);
  }
  return {*this, std::move(indices)};
}

}  // namespace torcc
