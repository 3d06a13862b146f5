#pragma once

#include <cmath>
#include <numeric>

#include "plan/triple_form.hpp"

namespace torcc::triple {

// How a cell's X and Y become its tasks' values, wherever they are computed.

using FormMatrix = std::array<std::array<double, 6>, 6>;

/// The orders of x >= y >= z that make an orbit's places. An antisymmetric X is kept for the first three alone; the
/// others follow from them, in turn, by a change of sign.
inline constexpr std::array<Three, 6> orbit_orders{{{0, 1, 2}, {1, 0, 2}, {2, 0, 1}, {0, 2, 1}, {1, 2, 0}, {2, 1, 0}}};

inline Three permuted(const Three& values, const Three& order) {
  return {values[order[0]], values[order[1]], values[order[2]]};
}

/// The sum's form, on an orbit's places.
FormMatrix form_matrix(const TripleSum& sum);

/// An inner letter's part of the denominator, for each coordinate in a range.
std::vector<double> inner_levels(const TripleSum& sum, Range range);

/// Calls `visit` for each x >= y >= z in three chunks: with their places in the chunks, their part of the denominator,
/// and how often the orbit names each of its places.
template <class Visit>
void for_each_orbit(const Form& form, const Three& chunks, const Visit& visit) {
  const auto& all = form.grid().chunks();
  const std::array ranges{all[chunks[0]], all[chunks[1]], all[chunks[2]]};
  const std::array levels{inner_levels(form.sum(), ranges[0]), inner_levels(form.sum(), ranges[1]),
                          inner_levels(form.sum(), ranges[2])};
  // The form may cancel on an orbit of one place. Rounding must not spoil that: with two electrons it is all.
  const std::array first_row = form_matrix(form.sum())[0];
  const bool cancels = std::reduce(first_row.begin(), first_row.end()) == 0;
  for (Size x = ranges[0].begin; x < ranges[0].end; ++x) {
    for (Size y = ranges[1].begin; y < std::min(x + 1, ranges[1].end); ++y) {
      for (Size z = ranges[2].begin; z < std::min(y + 1, ranges[2].end); ++z) {
        const Three at{static_cast<int>(x - ranges[0].begin), static_cast<int>(y - ranges[1].begin),
                       static_cast<int>(z - ranges[2].begin)};
        const double level = levels[0][at[0]] + levels[1][at[1]] + levels[2][at[2]] + form.sum().denominator.constant;
        visit(at, x == z && cancels ? HUGE_VAL : level, std::array{1, 2, 6}[(x == y) + (y == z)]);
      }
    }
  }
}

/// The outer letters' part of the denominator.
Lanes lane_levels(const Form& form, const Three& tiles, Pair pair);

/// A task's share of the sum, from each lane's sum over the orbits.
double task_value(const Form& form, const Three& tiles, Pair pair, const Lanes& sums);

}  // namespace torcc::triple
