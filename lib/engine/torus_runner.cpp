#include <future>

#include "core/stopwatch.hpp"
#include "engine/lockstep_runner.hpp"
#include "plan/slices.hpp"

namespace torcc {
namespace {

/// The pipeline that Lockstep describes. Schedules pass messages on from node to node, so threads of their own carry
/// them while this one multiplies.
class TorusRunner final : public LockstepRunner {
 public:
  using LockstepRunner::LockstepRunner;

  bool run(int round) override {
    const std::vector<Step> steps = lockstep.steps(context.world.rank(), round);
    const auto pull = [&](std::size_t n) {
      if (n < steps.size()) start_pulling(steps[n]);
    };
    const auto gather = [&](std::size_t n) {
      if (n < steps.size()) start_gathering(steps[n]);
      pull(n + 1);
    };
    pull(0);
    gather(0);
    bool stopped = false;
    for (std::size_t n = 0; n < steps.size(); ++n) {
      finish_gathering(steps[n]);
      gather(n + 1);
      // Its teams still need a rank that is stopping, so it only gives up the arithmetic.
      stopped = stopped || context.stopping();
      if (steps[n].is_first) zero(context, panel(Role::result, steps[n], buffers.memory(Role::result)));
      if (!stopped && !steps[n].brick.empty()) multiply_step(steps[n]);
      if (!steps[n].is_last) continue;
      finish_reducing();
      start_reducing(steps[n]);
    }
    finish_reducing();
    return !stopped;
  }

 private:
  [[nodiscard]] Team& team(Role role) const { return teams.of(lockstep.grid(), role); }
  [[nodiscard]] Slices slices(Role role, const Step& step) const {
    return {form, sector_of(step), step.brick, role, team(role).size()};
  }
  [[nodiscard]] bool gathers(Role role, const Step& step) const {
    return step.gathers[static_cast<int>(role)] && !is_defined(role);
  }
  [[nodiscard]] Panel operand(Role role, const Step& step) const {
    return panel(role, step, buffers.memory(role) + step.offsets[static_cast<int>(role)]);
  }

  /// Calls `visit` with each piece of a member's slice, as it lies in the exchanged form.
  template <class Visit>
  void for_each_piece_of(Role role, const Step& step, const Slices& slices, int member, const Visit& visit) const {
    const Panel whole = panel(role, step, {});
    for (const Slices::Piece& piece : slices.of(member)) {
      visit(whole.piece_at(exchanged(role) + (member * slices.stride() + piece.offset), piece.row, piece.column));
    }
  }

  /// Copies all slices to an operand's panel, or from the result's.
  void copy(Role role, const Step& step, const Slices& slices, const Panel& whole) const {
    std::vector<MoveList> copies;
    for (int member = 0; member < team(role).size(); ++member) {
      for_each_piece_of(role, step, slices, member, [&](const Panel& piece) {
        const Size row = piece.rows().groups.begin, column = piece.columns().groups.begin;
        copies.push_back(role == Role::result ? piece.copy(row, column, whole) : whole.copy(row, column, piece));
      });
    }
    context.apply(copies);
  }

  void start_pulling(const Step& step) {
    buffers.fetcher().clear();
    packing_.clear();
    for (const Role role : operand_roles) {
      if (!gathers(role, step)) continue;
      for_each_piece_of(role, step, slices(role, step), team(role).index(), [&](const Panel& piece) {
        plan_packing(piece, form.of(role).terms, role == Role::right && form.triangular, buffers.fetcher(), packing_);
      });
    }
  }

  void start_gathering(const Step& step) {
    buffers.fetcher().wait();
    context.apply(packing_);
    bool any = false;
    for (const Role role : operand_roles) {
      if (!gathers(role, step) || team(role).size() == 1) continue;
      const Size bytes = slices(role, step).stride() * width(context.precision);
      if (bytes == 0) continue;
      team(role).start_allgather(exchanged(role).bytes, bytes);
      teams.count(team(role), Collective::allgather, bytes, "operand panels", context.counters);
      any = true;
    }
    if (!any) return;
    gathering_ = std::async(std::launch::async, [left = &team(Role::left), right = &team(Role::right)] {
      Team::finish({left, right});
    });
  }

  void finish_gathering(const Step& step) {
    await(gathering_);
    for (const Role role : operand_roles) {
      if (gathers(role, step)) copy(role, step, slices(role, step), operand(role, step));
    }
  }

  void multiply_step(const Step& step) {
    const Panel right =
        is_defined(Role::right) ? buffers.defined_panel(plan.key(step.sector, step.brick)) : operand(Role::right, step);
    multiply(context, sector_of(step), step.brick, operand(Role::left, step), right,
             panel(Role::result, step, buffers.memory(Role::result)), true);
  }

  void start_reducing(const Step& step) {
    const Slices parts = slices(Role::result, step);
    if (parts.stride() == 0) return;
    Team& layers = team(Role::result);
    // The padding is summed too, and must not hold what would slow that down.
    if (layers.size() > 1)
      context.apply(
          std::array{MoveList{Move::contiguous({}, exchanged(Role::result), layers.size() * parts.stride())}});
    copy(Role::result, step, parts, panel(Role::result, step, buffers.memory(Role::result)));
    if (const auto& parcels = routes.outgoing[step.task]; !parcels.empty()) {
      const Parcel& last = parcels.back();
      to_outbox_ = {
          Move::contiguous(exchanged(Role::result) + layers.index() * parts.stride(), outbox() + parcels[0].offset,
                           last.offset + parcel_size(sector_of(step), last.row, last.column) - parcels[0].offset)};
    }
    if (layers.size() == 1) return;
    layers.start_reduce_scatter(exchanged(Role::result), parts.stride(), context.buffer(layout.reduction));
    teams.count(layers, Collective::reduce_scatter, parts.stride() * width(context.precision), "partial products",
                context.counters);
    reducing_ = std::async(std::launch::async, [&layers] { Team::finish({&layers}); });
  }

  void finish_reducing() {
    await(reducing_);
    context.apply(std::array{std::exchange(to_outbox_, {})});
  }

  void await(std::future<void>& transfer) const {
    const Stopwatch waiting;
    if (transfer.valid()) transfer.get();
    context.counters.waiting_seconds += waiting.seconds();
  }

  std::vector<MoveList> packing_;
  MoveList to_outbox_;
  std::future<void> gathering_, reducing_;
};

}  // namespace

std::unique_ptr<LockstepRunner> torus_runner(const Context& context, const ProductPlan& plan, const Routes& routes,
                                             TaskRunner& buffers, Teams& teams) {
  // Making a team is collective, so it cannot wait until a rank has use for it.
  for (const Role role : all_roles) teams.of(plan.lockstep()->grid(), role);
  return std::make_unique<TorusRunner>(context, plan, routes, buffers, teams);
}

}  // namespace torcc
