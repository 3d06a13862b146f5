#pragma once

#include "engine/gathered.hpp"
#include "tensor/engine.hpp"

namespace torcc {

// Tensors by coordinates, for input, output and reports. See Engine for what each does.

void read_box(const Store& store, const Tensor& tensor, const Box& box, std::span<double> values,
              const Gathered& gathered = {});
void write_box(const Store& store, const Tensor& tensor, const Box& box, std::span<const double> values);
std::vector<Element> largest_elements(const World& world, const Store& store, const Tensor& tensor, int count);

}  // namespace torcc
