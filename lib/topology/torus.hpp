#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace torcc {

/// One way out of a node: up (+1) or down (-1) a dimension. A side of 2 has only the way up.
struct Direction {
  int dimension = 0, sign = 1;
  bool operator==(const Direction&) const = default;
};

/// A set of dimensions: bit d stands for dimension d.
using Dimensions = unsigned;

/// A grid whose every side is a ring. Its nodes are numbered in row-major order.
class Torus {
 public:
  /// The limits of parse().
  static constexpr int most_dimensions = 12, most_nodes = 1 << 20;

  /// A single node.
  Torus() = default;
  explicit Torus(std::vector<int> sides);
  /// From "8x8x4". Anything else is bad input.
  static Torus parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  bool operator==(const Torus&) const = default;

  [[nodiscard]] const std::vector<int>& sides() const { return sides_; }
  [[nodiscard]] int side(int dimension) const { return sides_[dimension]; }
  [[nodiscard]] int dimensions() const { return static_cast<int>(sides_.size()); }
  [[nodiscard]] Dimensions all_dimensions() const { return (1U << dimensions()) - 1; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int diameter() const;
  /// A node's links: the ways up in the order of the dimensions, then the ways down.
  [[nodiscard]] std::vector<Direction> directions() const;

  [[nodiscard]] int coordinate(int node, int dimension) const { return node / strides_[dimension] % sides_[dimension]; }
  [[nodiscard]] std::vector<int> coordinates(int node) const;
  /// Coordinates wrap round.
  [[nodiscard]] int node_at(std::span<const int> coordinates) const;
  /// The node that lies `steps` further along a dimension; they may be negative.
  [[nodiscard]] int moved(int node, int dimension, int steps) const;
  [[nodiscard]] int neighbour(int node, Direction way) const { return moved(node, way.dimension, way.sign); }
  /// The sum and the difference of two nodes' coordinates.
  [[nodiscard]] int plus(int node, int offset) const;
  [[nodiscard]] int minus(int node, int offset) const;

  /// The signed steps of the shortest way along one dimension. A tie goes up.
  [[nodiscard]] int steps(int from, int to, int dimension) const;
  [[nodiscard]] int distance(int from, int to) const;
  /// The hops of a shortest route, in the order of the dimensions.
  [[nodiscard]] std::vector<Direction> route(int from, int to) const;
  /// A number below links() for each directed link.
  [[nodiscard]] int link(int node, Direction way) const;
  [[nodiscard]] int links() const { return 2 * dimensions() * size_; }

  /// The torus that some of the dimensions span, and a node's number in it.
  [[nodiscard]] Torus along(Dimensions chosen) const;
  [[nodiscard]] int index_along(Dimensions chosen, int node) const;
  /// The node that is number `index` of the sub-torus through `node`.
  [[nodiscard]] int node_along(Dimensions chosen, int node, int index) const;

 private:
  std::vector<int> sides_, strides_;
  int size_ = 1;
};

}  // namespace torcc
