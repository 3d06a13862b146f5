#include "support/dense.hpp"

#include <algorithm>
#include <cmath>

#include "support/world.hpp"

namespace torcc::test {
namespace {

template <class Point, class Visit>
void for_all(std::span<const Index> indices, Point& point, const Visit& visit) {  // NOLINT(misc-no-recursion)
  if (indices.empty()) return visit();
  const Range range = indices[0].space.range();
  Size& coordinate = point[indices[0].letter];
  for (coordinate = range.begin; coordinate < range.end; ++coordinate) for_all(indices.subspan(1), point, visit);
}

template <class Visit>
void for_all_elements(const Shape& shape, const Visit& visit) {
  Indices modes;
  for (int mode = 0; mode < shape.order(); ++mode) modes.push_back({static_cast<char>(mode), shape.space(mode)});
  Extents coordinates{};
  for_all(modes, coordinates, [&] { visit(coordinates); });
}

int tile_of(const Space& space, Size coordinate) {
  int tile = space.first_tile();
  while (space.tile(tile).begin + space.tile(tile).size <= coordinate) ++tile;
  return tile;
}

template <class Point>
double triangle_weight(const Exchange& transposition, const Point& point) {
  const auto tiles = [&](const Indices& indices) {
    Block block{};
    for (std::size_t n = 0; n < indices.size(); ++n) block[n] = tile_of(indices[n].space, point[indices[n].letter]);
    return block;
  };
  const auto order = tiles(transposition.from) <=> tiles(transposition.to);
  return std::is_gt(order) ? 1 : std::is_eq(order) ? 0.5 : 0;
}

}  // namespace

std::vector<double>& Dense::values(const Tensor& tensor) {
  const auto [entry, is_new] = tensors_.try_emplace(tensor);
  if (is_new) entry->second.resize(volume(whole(tensor)));
  return entry->second;
}

double& Dense::at(const Tensor& tensor, const Extents& coordinates) {
  Size offset = 0;
  for (int mode = 0; mode < tensor.shape().order(); ++mode) {
    const Range range = tensor.shape().space(mode).range();
    offset = offset * range.size() + coordinates[mode] - range.begin;
  }
  return values(tensor)[offset];
}

void Dense::fill(const Tensor& tensor, const std::function<double(const Extents&)>& element) {
  const Shape& shape = tensor.shape();
  for_all_elements(shape, [&](const Extents& coordinates) {
    Block block{};
    for (int mode = 0; mode < shape.order(); ++mode) block[mode] = tile_of(shape.space(mode), coordinates[mode]);
    at(tensor, coordinates) = shape.vanishes(block) ? 0 : element(coordinates);
  });
}

void Dense::randomize(const Tensor& tensor, std::mt19937& random, double scale) {
  Dense raw;
  raw.fill(tensor, [&](const Extents&) { return std::uniform_real_distribution(-scale, scale)(random); });
  fill(tensor, [&](const Extents& coordinates) {
    double sum = 0;
    for (const Permutation& permutation : tensor.shape().group()) {
      Extents image{};
      for (int n = 0; n < max_order; ++n) image[n] = coordinates[permutation.source[n]];
      sum += permutation.sign * raw.at(tensor, image);
    }
    return sum / static_cast<double>(tensor.shape().group().size());
  });
}

double& Dense::element(const Term& term, const Point& point) {
  Extents coordinates{};
  for (std::size_t mode = 0; mode < term.indices.size(); ++mode) coordinates[mode] = point[term.indices[mode].letter];
  return at(term.tensor, coordinates);
}

double Dense::value(const Sum& sum, const Point& point) {
  double total = 0;
  for (const Term& term : sum.terms) total += term.coefficient * element(term, point);
  return total;
}

double Dense::value(const Product& product, Point point) {
  Indices summed = product.left.indices();
  std::erase_if(summed, [&](const Index& index) { return position(product.right.indices(), index) < 0; });
  double total = 0;
  for_all(summed, point, [&] {
    const double weight = product.triangular ? triangle_weight(*product.triangular, point) : 1;
    total += weight * value(product.left, point) * value(product.right, point);
  });
  return total;
}

void Dense::run(const Program& program) {
  for (const Line& line : program.lines()) {
    Point point{};
    if (const auto* dot = std::get_if<DotLine>(&line.operation)) {
      dot->result.value() = (line.accumulates ? dot->result.value() : 0) + value(dot->left * dot->right, point);
      continue;
    }
    const Term result = *line.written();
    const auto assign = [&](double right) {
      double& target = element(result, point);
      target = (line.accumulates ? target : 0) + right;
    };
    if (const auto* sum = std::get_if<SumLine>(&line.operation)) {
      for_all(result.indices, point, [&] {
        double gap = sum->denominator ? sum->denominator->constant : 1;
        for (const auto& level : sum->denominator.value_or(Denominator{}).levels) {
          gap += level.sign * (*level.energies)[point[level.index.letter]];
        }
        assign(value(sum->sum, point) / gap);
      });
      continue;
    }
    const Product& product = std::get<ProductLine>(line.operation).product;
    if (const Tensor& right = product.right.terms[0].tensor; right.definition() != nullptr) {
      const Term defined = right.at(right.defining_indices());
      for_all(defined.indices, point, [&] { element(defined, point) = value(*right.definition(), point); });
    }
    const Tensor plain("plain", result.indices);
    for_all(result.indices, point, [&] { element(plain.at(result.indices), point) = value(product, point); });
    const Sum permuted = product.permutations * plain.at(result.indices);
    for_all(result.indices, point, [&] { assign(value(permuted, point)); });
  }
}

void Dense::copy_to(Engine& engine, const Tensor& tensor) {
  if (world().rank() == world().size() - 1) engine.write(tensor, whole(tensor), values(tensor));
  engine.synchronize();
}

double Dense::difference_from(Engine& engine, const Tensor& tensor) {
  const std::vector<double>& expected = values(tensor);
  std::vector<double> actual(expected.size(), NAN);
  engine.read(tensor, whole(tensor), actual);
  engine.synchronize();
  double difference = 0;
  double largest = 1e-3;
  for (std::size_t n = 0; n < expected.size(); ++n) {
    if (std::isnan(actual[n])) return INFINITY;
    difference = std::max(difference, std::abs(actual[n] - expected[n]));
    largest = std::max(largest, std::abs(expected[n]));
  }
  return difference / largest;
}

}  // namespace torcc::test
