#include "plan/lockstep_trace.hpp"

#include "plan/slices.hpp"

namespace torcc {
namespace {

/// One round of the pipeline that Lockstep describes, on all ranks.
class LockstepRound {
 public:
  LockstepRound(const ProductPlan& plan, int round, std::vector<StageTrace::Rank>& ranks, Transfers& transfers)
      : plan_(plan), form_(plan.form()), grid_(plan.lockstep()->grid()), ranks_(ranks), transfers_(transfers) {
    for (int rank = 0; rank < std::ssize(ranks); ++rank) steps_.push_back(plan.lockstep()->steps(rank, round));
  }

  void run() {
    const Size count = std::ssize(steps_[0]);
    if (count == 0) return;
    Chain reducing;
    Range task;
    for (Size n = -2; n < count; ++n) {
      LinePhase phase{{{Burst{.one_sided = true}}}};
      if (n + 2 < count) pull(n + 2);
      for (const Role role : operand_roles) {
        if (n + 1 >= 0 && n + 1 < count && is_exchanged(role)) phase.chains.push_back(exchange(role, n + 1));
      }
      if (n >= 0) {
        if (steps_[0][n].is_first) task = steps_of_task(n);
        phase.flops = multiply(n);
        phase.chains.push_back(part_of(reducing, task.size(), n - task.begin));
        if (steps_[0][n].is_last) reducing = exchange(Role::result, n);
      }
      for (StageTrace::Rank& rank : ranks_) rank.pulls.move_to(phase.chains[0][0]);
      std::erase_if(phase.chains, [](const Chain& chain) { return chain.empty(); });
      transfers_.push_back(std::move(phase));
    }
    transfers_.push_back({{std::move(reducing)}});
  }

 private:
  [[nodiscard]] bool is_exchanged(Role role) const { return role != Role::right || !plan_.definition(); }

  [[nodiscard]] Range steps_of_task(Size first) const {
    Size last = first;
    while (!steps_[0][last].is_last) ++last;
    return {first, last + 1};
  }

  /// Calls `visit` with the first member of each team that has a panel to exchange in a step, and the panel's slices.
  template <class Visit>
  void for_each_team(Role role, Size n, const Visit& visit) const {
    for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
      const Lockstep::Step& step = steps_[rank][n];
      if (team(role).index_of(rank) != 0 || (role != Role::result && !step.gathers[static_cast<int>(role)])) continue;
      visit(rank, Slices(form_, form_.sectors[step.sector], step.brick, role, team(role).size()));
    }
  }

  [[nodiscard]] const TeamPlan& team(Role role) const { return grid_.placement()->team(grid_.team(role)); }

  void pull(Size n) {
    for (const Role role : operand_roles) {
      if (!is_exchanged(role)) continue;
      for_each_team(role, n, [&](int first, const Slices& slices) {
        const Lockstep::Step& step = steps_[first][n];
        const auto [rows, columns] = form_.sectors[step.sector].sides(role, step.brick);
        for (int member = 0; member < team(role).size(); ++member) {
          Pulls& pulls = ranks_[team(role).rank_of(member, first)].pulls;
          for (const Slices::Piece& piece : slices.of(member)) {
            pulls.add_panel(form_.of(role).terms, *rows.axis, single(piece.row), *columns.axis, single(piece.column),
                            role == Role::right && form_.triangular);
          }
        }
      });
    }
  }

  [[nodiscard]] Chain exchange(Role role, Size n) const {
    Chain chain;
    if (team(role).size() == 1) return chain;
    const Collective collective = role == Role::result ? Collective::reduce_scatter : Collective::allgather;
    for_each_team(role, n, [&](int first, const Slices& slices) {
      if (slices.stride() > 0) add_collective(team(role), first, collective, slices.stride() * real_bytes, chain);
    });
    return chain;
  }

  /// A reduction has all the steps of the next task to finish in, so each of them carries a part of its messages.
  static Chain part_of(Chain chain, Size parts, Size part) {
    for (Burst& burst : chain) {
      for (Message& message : burst.messages) message.bytes = share(message.bytes, parts, part).size();
    }
    return chain;
  }

  /// Each rank's operations in a step, after the phases in which it assembles its panel.
  std::vector<double> multiply(Size n) {
    std::vector<double> flops(ranks_.size());
    const std::size_t first_phase = transfers_.size();
    for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
      const Lockstep::Step& step = steps_[rank][n];
      if (step.brick.empty()) continue;
      flops[rank] = 2 * form_.sectors[step.sector].multiply_adds(step.brick);
      if (!plan_.definition()) continue;
      Timeline timeline(transfers_, ranks_, rank, first_phase);
      trace_assembly(plan_, plan_.key(step.sector, step.brick), ranks_[rank], timeline);
    }
    return flops;
  }

  const ProductPlan& plan_;
  const ProductForm& form_;
  const ProcessGrid& grid_;
  std::vector<StageTrace::Rank>& ranks_;
  Transfers& transfers_;
  std::vector<std::vector<Lockstep::Step>> steps_;  ///< By rank.
};

}  // namespace

void trace_lockstep(const ProductPlan& plan, int round, std::vector<StageTrace::Rank>& ranks, Transfers& transfers) {
  LockstepRound(plan, round, ranks, transfers).run();
}

}  // namespace torcc
