#pragma once

#include <vector>

#include "topology/collective.hpp"
#include "topology/torus.hpp"

namespace torcc {

/// One piece of a block passes from one node to another.
struct PieceMove {
  int from = 0, to = 0;
  /// Where the block starts and where it must end. A block that every node gets, or adds to, has its owner as both.
  int source = 0, target = 0;
  int piece = 0;
  /// The way round a ring, where both are equally short.
  int sign = 1;
};
using ScheduleStep = std::vector<PieceMove>;

/// How the moves of node 0's blocks give those of every other node's, if they are not all listed.
enum class Invariance { none, shift, exclusive_or };

/// A collective on a torus, as data. In a step each directed link carries one piece from a node to its neighbour.
struct Schedule {
  Collective collective = Collective::allgather;
  Torus torus;
  Invariance symmetry = Invariance::none;
  int pieces = 1;  ///< Of a block.
  std::vector<ScheduleStep> steps = {};
  /// If set, a node instead sends one message of any length a step, and receives one, over a route that no other uses.
  bool wormhole = false;
};

/// The schedules that exist for a shape with no side of 1. `last_within_node` tells that its last side is no network's.
std::vector<Algorithm> algorithms_for(Collective collective, const Torus& torus, bool last_within_node = false);
Schedule make_schedule(Collective collective, Algorithm algorithm, const Torus& torus);

/// With time and every move reversed.
Schedule backwards(Schedule schedule);

/// The same moves in as few rounds as their order allows, so that a link carries one long message a round.
Schedule merged(const Schedule& schedule);

/// The copy of a listed move that leaves `node`, or that reaches it, in a schedule with a symmetry.
PieceMove copy_from(const Schedule& schedule, const PieceMove& move, int node);
PieceMove copy_to(const Schedule& schedule, const PieceMove& move, int node);

/// Where in a member's buffers the block for another member, or from it, lies.
int slot_of(Collective collective, int members, int other);

}  // namespace torcc
