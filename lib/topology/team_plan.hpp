#pragma once

#include <memory>
#include <vector>

#include "core/size.hpp"
#include "topology/collective.hpp"
#include "topology/placement.hpp"

namespace torcc {

struct Script;

/// Between two members of a team.
struct Message {
  int from = 0, to = 0;
  Size bytes = 0;
};
/// A member starts its messages of a round together, when those that it sent and received in the last have ended.
using Round = std::vector<Message>;

/// One way to carry out a collective, and what the cost model expects of it.
struct CollectiveCost {
  Algorithm algorithm = Algorithm::library;
  /// While all the teams of the grid do the same.
  double seconds = 0;
  /// What a member sends, on average.
  double messages = 0, bytes = 0, hop_bytes = 0;
};

/// The collectives of the teams that are the sub-tori of a placement's grid along some dimensions. Placement::team
/// gives it. A block is one member's part of the buffer, or all of it in a broadcast; its size is in bytes.
class TeamPlan {
 public:
  TeamPlan(const Placement& placement, Dimensions dimensions);
  ~TeamPlan();

  [[nodiscard]] const Torus& shape() const;
  [[nodiscard]] int size() const { return shape().size(); }
  /// A rank's number in its team, row-major over the team's dimensions, and the rank of a member of that team.
  [[nodiscard]] int index_of(int rank) const;
  [[nodiscard]] int rank_of(int member, int rank_in_team) const;

  /// The library's collective, then every schedule that suits the shape.
  [[nodiscard]] std::vector<CollectiveCost> options(Collective collective, Size block) const;
  [[nodiscard]] CollectiveCost choose(Collective collective, Size block) const;
  /// A schedule's messages, as the runner sends them. For the library they are those that the model assumes.
  [[nodiscard]] std::vector<Round> rounds(Collective collective, Algorithm algorithm, Size block) const;
  /// The memory that a member needs beside its buffers. It never falls as the block grows.
  [[nodiscard]] Size scratch_bytes(Collective collective, Algorithm algorithm, Size block) const;
  /// Enough for any block up to `block`, whichever algorithm is chosen.
  [[nodiscard]] Size scratch_bytes(Collective collective, Size block) const;
  /// One member's part of a schedule.
  [[nodiscard]] Script script(Collective collective, Algorithm algorithm, int member) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace torcc
