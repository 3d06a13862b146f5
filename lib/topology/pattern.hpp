#pragma once

#include <vector>

#include "topology/placement.hpp"
#include "topology/schedule.hpp"

namespace torcc {

/// A message between two members, in some unit of length.
struct Flow {
  int from = 0, to = 0;
  double length = 0;
};

/// A round of messages, made a number of times.
struct FlowRound {
  std::vector<Flow> flows;
  int repeats = 1;
};
using Pattern = std::vector<FlowRound>;

/// The messages of a merged schedule whose pieces have the given lengths.
Pattern pattern_of(const Schedule& rounds, const std::vector<double>& piece_lengths);

/// The textbook algorithms of MPI libraries, which see members in a row and no torus. Lengths are in blocks.
std::vector<Pattern> library_patterns(Collective collective, int members);

/// What a pattern costs when all the teams of a grid follow it at once, with routes in the order of the dimensions.
struct Price {
  double fixed_seconds = 0, seconds_per_length = 0;
  /// Of a rank, on average.
  double messages = 0, length = 0, hop_length = 0;
};
Price price_of(const Pattern& pattern, const Placement& placement, Dimensions dimensions);

}  // namespace torcc
