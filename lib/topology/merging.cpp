#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "core/size.hpp"
#include "topology/schedule.hpp"

namespace torcc {
namespace {

/// Puts each move in the round after the one that brought its piece.
Schedule as_early_as_possible(Schedule schedule) {
  std::map<std::array<int, 4>, int> ready;
  std::vector<ScheduleStep> rounds;
  for (const ScheduleStep& step : schedule.steps) {
    for (const PieceMove& move : step) {
      const int round = ready[{move.source, move.target, move.piece, move.from}];
      ready[{move.source, move.target, move.piece, move.to}] = round + 1;
      if (round == std::ssize(rounds)) rounds.emplace_back();
      rounds[round].push_back(move);
    }
  }
  schedule.steps = std::move(rounds);
  return schedule;
}

/// In a schedule with a symmetry: for each link of a node, the pieces that it carries in each round.
class Loads {
 public:
  explicit Loads(const Schedule& rounds) : schedule_(rounds) {}

  std::vector<Size>& of(const PieceMove& move) {
    return by_link_.try_emplace(copy_from(schedule_, move, 0).to, schedule_.steps.size()).first->second;
  }

  /// If every round waits for its busiest link.
  static Size time_of(const Schedule& rounds) {
    Loads loads(rounds);
    Size time = 0;
    for (Size round = 0; round < std::ssize(rounds.steps); ++round) {
      Size busiest = 0;
      for (const PieceMove& move : rounds.steps[round]) busiest = std::max(busiest, ++loads.of(move)[round]);
      time += busiest;
    }
    return time;
  }

 private:
  const Schedule& schedule_;
  std::map<int, std::vector<Size>> by_link_;
};

/// The ascending rounds for a piece's hops in which their links carry the least so far.
std::vector<int> quietest_rounds(const ScheduleStep& path, int rounds, Loads& loads) {
  const int hops = static_cast<int>(path.size()), slack = rounds - hops;
  // least[hop][wait]: for the hops from this one on, if the piece has already waited so many rounds.
  std::vector least(hops + 1, std::vector<Size>(slack + 1));
  for (int hop = hops - 1; hop >= 0; --hop) {
    const std::vector<Size>& load = loads.of(path[hop]);
    for (int wait = slack; wait >= 0; --wait) {
      least[hop][wait] = load[hop + wait] + least[hop + 1][wait];
      if (wait < slack) least[hop][wait] = std::min(least[hop][wait], least[hop][wait + 1]);
    }
  }
  std::vector<int> chosen;
  for (int hop = 0, wait = 0; hop < hops; ++hop) {
    while (wait < slack && least[hop][wait + 1] == least[hop][wait]) ++wait;
    chosen.push_back(hop + wait);
  }
  return chosen;
}

/// Lets the pieces of an all-to-all that have time to spare wait for rounds in which their links are quiet.
Schedule spread_evenly(const Schedule& early) {
  std::map<std::pair<int, int>, ScheduleStep> by_piece;
  for (const ScheduleStep& step : early.steps) {
    for (const PieceMove& move : step) by_piece[{move.target, move.piece}].push_back(move);
  }
  std::vector<ScheduleStep> paths;
  paths.reserve(by_piece.size());
  for (auto& [piece, path] : by_piece) paths.push_back(std::move(path));
  std::ranges::stable_sort(paths, std::greater(), &ScheduleStep::size);

  Schedule even = early;
  std::ranges::fill(even.steps, ScheduleStep());
  Loads loads(even);
  for (const ScheduleStep& path : paths) {
    const std::vector<int> rounds = quietest_rounds(path, static_cast<int>(even.steps.size()), loads);
    for (Size hop = 0; hop < std::ssize(path); ++hop) {
      even.steps[rounds[hop]].push_back(path[hop]);
      ++loads.of(path[hop])[rounds[hop]];
    }
  }
  return even;
}

}  // namespace

Schedule merged(const Schedule& schedule) {
  if (schedule.wormhole) return schedule;
  // A sum must wait for all its terms, and a scatter's root should spread its sending over the rounds.
  if (schedule.collective == Collective::reduce_scatter || schedule.collective == Collective::scatter) {
    return backwards(as_early_as_possible(backwards(schedule)));
  }
  Schedule early = as_early_as_possible(schedule);
  if (schedule.collective == Collective::broadcast || schedule.collective == Collective::allgather) return early;
  Schedule even = spread_evenly(early);
  return Loads::time_of(even) < Loads::time_of(early) ? even : early;
}

}  // namespace torcc
