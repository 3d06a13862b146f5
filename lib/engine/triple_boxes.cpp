#include "engine/triple_boxes.hpp"

#include <utility>

#include "kernel/gemm.hpp"
#include "kernel/move.hpp"

namespace torcc::triple {

Box box_of(const Indices& indices, const Binding& binding) {
  Box box;
  for (const Index& index : indices) box.push_back(binding.at(index.letter).range);
  return box;
}

std::map<char, Size> dense_strides(const Indices& indices, const Binding& binding) {
  std::map<char, Size> strides;
  Size stride = 1;
  for (auto index = indices.rbegin(); index != indices.rend(); ++index) {
    strides[index->letter] = stride;
    stride *= binding.at(index->letter).range.size();
  }
  return strides;
}

BoxReader::BoxReader(Engine& engine, const Buffers& buffers)
    : engine_(engine),
      precision_(buffers.precision),
      read_(buffers.read * width(Precision::fp64)),
      product_(buffers.defined_box * width(precision_)),
      left_{Buffer(buffers.factor * width(precision_))},
      right_{Buffer(buffers.factor * width(precision_))},
      shared_(buffers.shared_factors.slots, buffers.shared_factors.slot_elements, precision_) {}

BoxReader::Values BoxReader::values(const Term& term, const Operand& operand, Binding binding) {
  if (term.tensor.definition() == nullptr) return {read(term, binding), dense_strides(term.indices, binding)};
  const auto [left, right] = factors(term);
  Indices free(left.indices.begin() + 1, left.indices.end());
  const Size rows = volume(box_of(free, binding));
  free.insert(free.end(), right.indices.begin() + 1, right.indices.end());
  const Size columns = volume(box_of(free, binding)) / rows;

  const Reals product(product_.data(), precision_);
  const Index& summed = left.indices[0];
  bool is_first = true;
  for (const Stretch& depth : stretches(summed.space, summed.space.range())) {
    binding[summed.letter] = depth;
    if (vanishes(left, binding) || vanishes(right, binding)) continue;
    const MatrixView left_values{factor(left, operand, binding, left_), rows, true};
    const MatrixView right_values{factor(right, operand, binding, right_), columns};
    gemm(rows, columns, depth.range.size(), left.coefficient * right.coefficient, left_values, right_values,
         is_first ? 0 : 1, {product, columns});
    flops_ += 2 * static_cast<double>(rows * columns * depth.range.size());
    is_first = false;
  }
  if (is_first) apply(Move::contiguous({}, product, rows * columns));
  return {product, dense_strides(free, binding)};
}

Reals BoxReader::read(const Term& term, const Binding& binding) {
  const Box box = box_of(term.indices, binding);
  TORCC_ASSERT(volume(box) * width(Precision::fp64) <= read_.bytes());
  engine_.read(term.tensor, box, {read_.as<double>(), static_cast<std::size_t>(volume(box))});
  return read_.as<double>();
}

Reals BoxReader::factor(const Term& term, const Operand& operand, const Binding& binding, Unshared& unshared) {
  const Box box = box_of(term.indices, binding);
  const Key key(term.tensor, box);
  Reals values(unshared.memory.data(), precision_);
  if (is_shared(term, operand)) {
    if (const auto kept = shared_.find(key)) return *kept;
    values = shared_.insert(key);
  } else if (std::exchange(unshared.holds, key) == key) {
    return values;
  }
  const std::array lists{MoveList{Move::contiguous(read(term, binding), values, volume(box))}};
  apply(lists);
  return values;
}

}  // namespace torcc::triple
