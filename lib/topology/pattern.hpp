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

/// Rounds of messages. Many rounds send the same sets of them at other lengths, so each set is held, and routed, once.
struct Pattern {
  struct Use {
    int set = 0;
    double scale = 1;
  };
  struct Round {
    std::vector<Use> uses;
    int repeats = 1;
  };

  std::vector<std::vector<Flow>> sets;
  std::vector<Round> rounds;

  /// A round with a set of its own.
  void add(std::vector<Flow> flows, int repeats = 1);
};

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
