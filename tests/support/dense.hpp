#pragma once

#include <functional>
#include <map>
#include <random>

#include "tensor/engine.hpp"

namespace torcc::test {

/// The slow, obvious twin of the engine: whole tensors, no symmetry, one loop for each letter.
class Dense {
 public:
  std::vector<double>& values(const Tensor& tensor);
  double& at(const Tensor& tensor, const Extents& coordinates);
  /// Sets every element that symmetry does not forbid.
  void fill(const Tensor& tensor, const std::function<double(const Extents&)>& element);
  /// Random values in (-scale, scale), with the tensor's symmetry.
  void randomize(const Tensor& tensor, std::mt19937& random, double scale = 1);
  void run(const Program& program);

  /// Collective: one rank writes.
  void copy_to(Engine& engine, const Tensor& tensor);
  /// The largest difference from the engine's tensor, over all elements, relative to the largest of them.
  double difference_from(Engine& engine, const Tensor& tensor);

 private:
  using Point = std::array<Size, 128>;  ///< A coordinate for each letter.
  double value(const Sum& sum, const Point& point);
  double value(const Product& product, Point point);
  double& element(const Term& term, const Point& point);

  std::map<Tensor, std::vector<double>> tensors_;
};

}  // namespace torcc::test
