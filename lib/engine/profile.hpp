#pragma once

#include <string>
#include <vector>

#include "comm/world.hpp"
#include "kernel/move.hpp"
#include "plan/traffic.hpp"

namespace torcc {

/// What this rank has spent.
struct Counters : Traffic {
  double flops = 0, waiting_seconds = 0;

  void count(std::span<const MoveList> lists);
};

/// What one equation line has cost so far, in all its runs. Counts are over all ranks.
struct LineProfile : Traffic {
  std::string program, text;
  Size runs = 0;
  double seconds = 0;  ///< On the slowest rank, waiting included.
  double flops = 0;
};

/// One use of a collective operation, such as the "allgather" of "operand panels" by the "torus schedule".
struct CollectiveUse {
  std::string operation, purpose, algorithm;
  Size calls = 0;
};

struct Profile {
  /// Programs recorded outside the stage have one entry each, with no text.
  std::vector<LineProfile> lines;
  /// For each rank, the time in programs less the time that it waited for others.
  std::vector<double> busy_seconds;
  std::vector<CollectiveUse> collectives;  ///< As the root saw them.

  /// Adds a run of a line, or a part of one, on this rank.
  LineProfile& record(const std::string& program, const std::string& text, double seconds, const Counters& before,
                      const Counters& after);
  /// Collective. From this rank's profile, that of all.
  [[nodiscard]] Profile over_ranks(const World& world, double waiting_seconds) const;
  [[nodiscard]] Traffic traffic() const;
};

}  // namespace torcc
