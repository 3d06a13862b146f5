#pragma once

#include <set>

#include "plan/pulls.hpp"

namespace torcc {

/// Follows the engines of all ranks through a stage, with no data, and says what each line moves and multiplies. It is
/// for one rank on each node, with the tensors in memory and in double precision.
class StageTrace {
 public:
  StageTrace(const Stage& stage, const Machine& machine);

  /// Of a line of one of the stage's programs, or of any with only sums and dots. They depend on the lines that have
  /// run before, which leave replicas and assembled panels behind.
  Transfers run(const Program& program, std::size_t line);
  /// Leaves the same behind as a run of all the program's lines, in less time.
  void rehearse(const Program& program);

  /// What a rank carries from line to line.
  struct Rank {
    Pulls pulls;
    KeptPanels kept;
    std::set<PanelKey> assembled;
    /// In a rehearsal, the tiles of the factors that the line has pulled: pulling them again would change nothing.
    std::optional<std::set<std::pair<int, Block>>> known_factors;
  };

 private:
  Transfers blockwise(const Term& frame, const Sum& sum, bool is_dot);

  Machine machine_;
  Distributions distributions_;
  StagePlan plan_;
  std::vector<Rank> ranks_;
};

}  // namespace torcc
