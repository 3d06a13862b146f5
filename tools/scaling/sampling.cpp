#include "scaling/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace torcc::scaling {

std::vector<double> sample_weights(const std::vector<double>& costs, int count) {
  std::vector<double> weights(costs.size());
  std::vector<double> left = costs;
  const auto total = [&] { return std::accumulate(left.begin(), left.end(), 0.0); };
  for (; count > 0 && total() > 0; --count) {
    const auto largest = std::ranges::max_element(left);
    const bool all_fit = std::ranges::count_if(left, [](double cost) { return cost > 0; }) <= count;
    if (!all_fit && *largest * count < total()) break;
    weights[largest - left.begin()] = 1;
    *largest = 0;
  }
  if (total() == 0) return weights;

  const double stratum = total() / count;
  std::partial_sum(left.begin(), left.end(), left.begin());
  for (int n = 0; n < count; ++n) {
    // Golden offsets keep the draws from falling in with a period of the list.
    const double point = (n + std::fmod(0.5 + n * std::numbers::phi, 1.0)) * stratum;
    const auto drawn = std::ranges::upper_bound(left, point) - left.begin();
    weights[drawn] += stratum / costs[drawn];
  }
  return weights;
}

}  // namespace torcc::scaling
