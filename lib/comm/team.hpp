#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>

#include "comm/world.hpp"
#include "core/precision.hpp"
#include "topology/team_plan.hpp"

namespace torcc {

struct TeamCall;

/// The sub-torus of the grid of ranks that runs through this rank along some dimensions, and its collectives.
///
/// A start_ call begins one, and advance() or finish() carries it on. All members start the same ones in the same
/// order, one at a time. Different teams may be busy at once, in one thread or in several. Scratch memory is aligned
/// to 8 bytes and at least plan().scratch_bytes() long.
class Team {
 public:
  /// What this rank has sent, as TeamPlan::rounds lists it. The library's collectives count as the cost model assumes
  /// them.
  struct Sent {
    double messages = 0, bytes = 0, hop_bytes = 0;
  };

  /// Collective over the world.
  Team(const World& world, const Placement& placement, Dimensions dimensions);
  Team(Team&&) noexcept;
  ~Team();

  [[nodiscard]] const TeamPlan& plan() const;
  [[nodiscard]] int size() const { return plan().size(); }
  /// Row-major over the team's dimensions.
  [[nodiscard]] int index() const;
  [[nodiscard]] const Sent& sent() const;
  /// Overrides the cost model with one of plan().options(), or hands the choice back to it.
  void insist_on(std::optional<Algorithm> algorithm);

  /// `buffer` has a block for each member, of which each has filled its own.
  void start_allgather(std::byte* buffer, Size bytes_per_member);
  /// Leaves the sum of all members' block index() in that block, added in a fixed order, and spoils the other blocks.
  void start_reduce_scatter(Reals buffer, Size count_per_member, std::span<std::byte> scratch);
  /// From member 0.
  void start_broadcast(std::byte* buffer, Size bytes);
  void start_scatter(const std::byte* blocks, std::byte* mine, Size bytes_per_member, std::span<std::byte> scratch);
  void start_all_to_all(const std::byte* out, std::byte* in, Size bytes_per_member, std::span<std::byte> scratch);
  /// For a team whose size is a power of two.
  void start_bit_reversal(const std::byte* out, std::byte* in, Size bytes_per_member, std::span<std::byte> scratch);

  /// Does what can be done without waiting; true once the team is idle.
  bool advance();
  /// Yields until all of the teams are idle.
  static void finish(std::initializer_list<Team*> teams);

  void allgather(std::byte* buffer, Size bytes_per_member) {
    start_allgather(buffer, bytes_per_member);
    finish({this});
  }
  void reduce_scatter(Reals buffer, Size count_per_member, std::span<std::byte> scratch) {
    start_reduce_scatter(buffer, count_per_member, scratch);
    finish({this});
  }

 private:
  struct State;

  void start(const TeamCall& call);

  std::unique_ptr<State> state_;
};

}  // namespace torcc
