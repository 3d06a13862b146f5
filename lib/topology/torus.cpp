#include "topology/torus.hpp"

#include <cstdlib>
#include <utility>

#include "core/error.hpp"
#include "core/number.hpp"

namespace torcc {
namespace {

int wrapped(int coordinate, int side) { return (coordinate % side + side) % side; }

bool holds(Dimensions chosen, int dimension) { return (chosen >> dimension & 1U) != 0; }

/// The text between the signs of multiplication, without the blanks around it.
std::vector<std::string_view> factors_of(std::string_view text) {
  std::vector<std::string_view> factors;
  for (bool last = false; !last;) {
    constexpr std::string_view times = "×";
    const auto letter = text.find_first_of("xX*"), sign = text.find(times);
    std::string_view factor = text.substr(0, std::min(letter, sign));
    last = factor.size() == text.size();
    if (!last) text.remove_prefix(factor.size() + (sign < letter ? times.size() : 1));
    while (factor.starts_with(' ')) factor.remove_prefix(1);
    while (factor.ends_with(' ')) factor.remove_suffix(1);
    factors.push_back(factor);
  }
  return factors;
}

}  // namespace

Torus::Torus(std::vector<int> sides) : sides_(std::move(sides)), strides_(sides_.size()) {
  for (int dimension = dimensions() - 1; dimension >= 0; --dimension) {
    TORCC_ASSERT(side(dimension) >= 1);
    strides_[dimension] = size_;
    size_ *= side(dimension);
  }
}

Torus Torus::parse(std::string_view text) {
  std::vector<int> sides;
  Size nodes = 1;
  for (const std::string_view factor : factors_of(text)) {
    const Size side = parse_integer(factor).value_or(0);
    if (side < 1) fail(Status::bad_input, "torus: '{}' is not a shape; give sides of 1 or more, as 8x8x4", text);
    if (side > most_nodes / nodes || std::ssize(sides) == most_dimensions) {
      fail(Status::bad_input, "torus: '{}' is too large; the limits are {} dimensions and {} nodes", text,
           most_dimensions, most_nodes);
    }
    nodes *= side;
    sides.push_back(static_cast<int>(side));
  }
  return Torus(std::move(sides));
}

std::string Torus::text() const {
  std::string text;
  for (const int side : sides_) text += (text.empty() ? "" : "x") + std::to_string(side);
  return text.empty() ? "1" : text;
}

int Torus::diameter() const {
  int hops = 0;
  for (const int side : sides_) hops += side / 2;
  return hops;
}

std::vector<Direction> Torus::directions() const {
  std::vector<Direction> ways;
  for (const int sign : {1, -1}) {
    for (int dimension = 0; dimension < dimensions(); ++dimension) {
      if (side(dimension) >= (sign > 0 ? 2 : 3)) ways.push_back({dimension, sign});
    }
  }
  return ways;
}

std::vector<int> Torus::coordinates(int node) const {
  std::vector<int> all(sides_.size());
  for (int dimension = 0; dimension < dimensions(); ++dimension) all[dimension] = coordinate(node, dimension);
  return all;
}

int Torus::node_at(std::span<const int> coordinates) const {
  TORCC_ASSERT(coordinates.size() == sides_.size());
  int node = 0;
  for (int dimension = 0; dimension < dimensions(); ++dimension) node = moved(node, dimension, coordinates[dimension]);
  return node;
}

int Torus::moved(int node, int dimension, int steps) const {
  const int here = coordinate(node, dimension);
  return node + (wrapped(here + steps, side(dimension)) - here) * strides_[dimension];
}

int Torus::plus(int node, int offset) const {
  for (int d = 0; d < dimensions(); ++d) node = moved(node, d, coordinate(offset, d));
  return node;
}

int Torus::minus(int node, int offset) const {
  for (int d = 0; d < dimensions(); ++d) node = moved(node, d, -coordinate(offset, d));
  return node;
}

int Torus::steps(int from, int to, int dimension) const {
  int up = coordinate(to, dimension) - coordinate(from, dimension);
  if (up < 0) up += side(dimension);
  return 2 * up <= side(dimension) ? up : up - side(dimension);
}

int Torus::distance(int from, int to) const {
  int hops = 0;
  for (int dimension = 0; dimension < dimensions(); ++dimension) hops += std::abs(steps(from, to, dimension));
  return hops;
}

std::vector<Direction> Torus::route(int from, int to) const {
  std::vector<Direction> hops;
  for (int dimension = 0; dimension < dimensions(); ++dimension) {
    const int count = steps(from, to, dimension);
    hops.insert(hops.end(), std::abs(count), {dimension, count > 0 ? 1 : -1});
  }
  return hops;
}

int Torus::link(int node, Direction way) const {
  const bool down = way.sign < 0 && side(way.dimension) > 2;
  return 2 * (node * dimensions() + way.dimension) + (down ? 1 : 0);
}

Torus Torus::along(Dimensions chosen) const {
  std::vector<int> sides;
  for (int dimension = 0; dimension < dimensions(); ++dimension) {
    if (holds(chosen, dimension)) sides.push_back(side(dimension));
  }
  return Torus(std::move(sides));
}

int Torus::index_along(Dimensions chosen, int node) const {
  int index = 0;
  for (int dimension = 0; dimension < dimensions(); ++dimension) {
    if (holds(chosen, dimension)) index = index * side(dimension) + coordinate(node, dimension);
  }
  return index;
}

int Torus::node_along(Dimensions chosen, int node, int index) const {
  for (int dimension = dimensions() - 1; dimension >= 0; --dimension) {
    if (!holds(chosen, dimension)) continue;
    node += (index % side(dimension) - coordinate(node, dimension)) * strides_[dimension];
    index /= side(dimension);
  }
  return node;
}

}  // namespace torcc
