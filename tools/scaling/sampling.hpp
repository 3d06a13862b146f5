#pragma once

#include <vector>

namespace torcc::scaling {

/// A weight for each cost, of which about `count` are not zero, such that the weighted costs have the same sum. The
/// largest costs stand for themselves; the others are drawn evenly along the list, with chances in proportion to them.
std::vector<double> sample_weights(const std::vector<double>& costs, int count);

}  // namespace torcc::scaling
