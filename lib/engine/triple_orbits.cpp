#include "engine/triple_orbits.hpp"

#include <algorithm>

namespace torcc::triple {
namespace {

/// The part of the denominator that belongs to one letter.
double level(const Denominator& denominator, const Index& index, Size coordinate) {
  double sum = 0;
  for (const Denominator::Level& part : denominator.levels) {
    if (part.index == index) sum += part.sign * (*part.energies)[coordinate];
  }
  return sum;
}

}  // namespace

FormMatrix form_matrix(const TripleSum& sum) {
  const int size = orbit_size(sum);
  FormMatrix form{};
  for (const Permutations::Weighted& permutation : sum.form.terms) {
    Three order{};
    std::ranges::transform(permutation.applied_to(sum.inner), order.begin(),
                           [&](const Index& index) { return position(sum.inner, index); });
    for (int place = 0; place < size; ++place) {
      const auto source = std::ranges::find(orbit_orders, permuted(orbit_orders[place], order)) - orbit_orders.begin();
      form[place][source % size] += source < size ? permutation.weight : -permutation.weight;
    }
  }
  return form;
}

std::vector<double> inner_levels(const TripleSum& sum, Range range) {
  std::vector<double> levels;
  for (Size at = range.begin; at < range.end; ++at) levels.push_back(level(sum.denominator, sum.inner[0], at));
  return levels;
}

Lanes lane_levels(const Form& form, const Three& tiles, Pair pair) {
  const auto level_at = [&](int letter, Size place) {
    const Range tile = form.grid().tiles()[tiles[letter]].range;
    return level(form.sum().denominator, form.sum().outer[letter], std::min(tile.begin + place, tile.end - 1));
  };
  const double of_pair = level_at(0, pair[0]) + level_at(1, pair[1]);
  Lanes levels;
  for (int lane = 0; lane < lane_count; ++lane) levels[lane] = of_pair + level_at(2, lane);
  return levels;
}

double task_value(const Form& form, const Three& tiles, Pair pair, const Lanes& sums) {
  const Lanes multiplicities = form.grid().multiplicities(tiles, pair);
  double value = 0;
  for (int lane = 0; lane < lane_count; ++lane) {
    if (multiplicities[lane] > 0) value += multiplicities[lane] * sums[lane];
  }
  // The half of an antisymmetric X that is not kept gives as much again.
  return value * form.sum().factor * (form.sum().antisymmetric ? 2 : 1);
}

}  // namespace torcc::triple
