#include "topology/schedule.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/error.hpp"
#include "topology/constructions.hpp"

namespace torcc {
namespace {

/// The indirect exchange lists the moves of every block, which are too many beyond this.
constexpr int most_nodes_of_indirect_exchange = 256;

bool has_equal_sides(const Torus& torus) {
  return std::ranges::adjacent_find(torus.sides(), std::not_equal_to()) == torus.sides().end();
}

bool is_cube(const Torus& torus) {
  return std::ranges::all_of(torus.sides(), [](int side) { return side == 2 || side == 4; });
}

bool suits_indirect_exchange(const Torus& torus) {
  return torus.dimensions() == 2 && torus.side(0) % 4 == 0 && torus.side(1) % 4 == 0 &&
         torus.size() <= most_nodes_of_indirect_exchange;
}

Algorithm optimal_for(const Torus& torus) { return has_equal_sides(torus) ? Algorithm::necklaces : Algorithm::general; }

/// The ranks of a node share its links, so each brings in only the blocks of its counterparts on the other nodes, and
/// passes them round its own node.
Schedule allgather_by_links_then_node(const Torus& torus) {
  const int last = torus.dimensions() - 1, side = torus.side(last);
  const Torus nodes = torus.along(torus.all_dimensions() >> 1);
  Schedule schedule = make_schedule(Collective::allgather, optimal_for(nodes), nodes);
  schedule.torus = torus;
  for (ScheduleStep& step : schedule.steps) {
    for (PieceMove& move : step) move.from *= side, move.to *= side;
  }
  for (int first = 0; first < torus.size(); first += side) {
    for (int hop = 1; 2 * hop <= side; ++hop) {
      for (int piece = 0; piece < schedule.pieces; ++piece) {
        ScheduleStep& step = schedule.steps.emplace_back();
        step.push_back({first + hop - 1, first + hop, 0, 0, piece});
        if (2 * hop < side) step.push_back({torus.moved(first, last, 1 - hop), first + side - hop, 0, 0, piece});
      }
    }
  }
  return schedule;
}

Schedule construct(Collective collective, Algorithm algorithm, const Torus& torus) {
  const bool necklaces = algorithm == Algorithm::necklaces;
  switch (collective) {
    case Collective::broadcast:
      return tree_broadcast(torus);
    case Collective::scatter:
      return necklaces ? necklace_scatter(torus) : general_scatter(torus);
    case Collective::allgather:
      if (algorithm == Algorithm::links_then_node) return allgather_by_links_then_node(torus);
      return necklaces ? necklace_allgather(torus) : general_allgather(torus);
    case Collective::reduce_scatter:
      return backwards(construct(Collective::allgather, algorithm, torus));
    default:
      if (algorithm == Algorithm::indirect) return indirect_exchange(torus);
      if (algorithm == Algorithm::edelman) return edelman_transposition(torus);
      return necklaces ? necklace_all_to_all(torus) : general_all_to_all(torus);
  }
}

/// The copy of a move in which `listed` has become `node`.
PieceMove translated(const Schedule& schedule, PieceMove move, int listed, int node) {
  const bool shifts = schedule.symmetry == Invariance::shift;
  const int offset = shifts ? schedule.torus.minus(node, listed) : node ^ listed;
  for (int* end : {&move.from, &move.to, &move.source, &move.target}) {
    *end = shifts ? schedule.torus.plus(*end, offset) : *end ^ offset;
  }
  return move;
}

}  // namespace

std::vector<Algorithm> algorithms_for(Collective collective, const Torus& torus, bool last_within_node) {
  TORCC_ASSERT(std::ranges::count(torus.sides(), 1) == 0);
  if (torus.size() == 1) return {};
  if (collective == Collective::broadcast) return {Algorithm::tree};
  std::vector<Algorithm> algorithms{optimal_for(torus)};
  if (collective == Collective::allgather || collective == Collective::reduce_scatter) {
    if (last_within_node && torus.dimensions() > 1) algorithms.push_back(Algorithm::links_then_node);
  } else if (collective != Collective::scatter) {
    if (is_cube(torus)) algorithms.push_back(Algorithm::edelman);
    if (suits_indirect_exchange(torus)) algorithms.push_back(Algorithm::indirect);
  }
  return algorithms;
}

Schedule make_schedule(Collective collective, Algorithm algorithm, const Torus& torus) {
  TORCC_ASSERT(std::ranges::count(algorithms_for(collective, torus, true), algorithm) == 1);
  Schedule schedule = construct(collective, algorithm, torus);
  schedule.collective = collective;
  return schedule;
}

Schedule backwards(Schedule schedule) {
  std::ranges::reverse(schedule.steps);
  for (ScheduleStep& step : schedule.steps) {
    for (PieceMove& move : step) std::swap(move.from, move.to);
  }
  return schedule;
}

PieceMove copy_from(const Schedule& schedule, const PieceMove& move, int node) {
  return translated(schedule, move, move.from, node);
}

PieceMove copy_to(const Schedule& schedule, const PieceMove& move, int node) {
  return translated(schedule, move, move.to, node);
}

int slot_of(Collective collective, int members, int other) {
  if (collective != Collective::bit_reversal) return other;
  int reversed = 0;
  for (int bit = 1; bit < members; bit *= 2) reversed = 2 * reversed + ((other & bit) != 0 ? 1 : 0);
  return reversed;
}

}  // namespace torcc
