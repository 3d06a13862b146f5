#include "tensor/engine.hpp"

namespace torcc {

Box whole(const Tensor& tensor) {
  Box box;
  for (int mode = 0; mode < tensor.shape().order(); ++mode) box.push_back(tensor.shape().space(mode).range());
  return box;
}

Size volume(const Box& box) {
  Size elements = 1;
  for (const Range& range : box) elements *= range.size();
  return elements;
}

}  // namespace torcc
