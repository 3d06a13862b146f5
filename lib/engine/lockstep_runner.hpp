#pragma once

#include "engine/multiply.hpp"
#include "engine/task_runner.hpp"
#include "engine/teams.hpp"
#include "plan/routes.hpp"

namespace torcc {

/// Runs the rounds of a product in lock-step, and leaves all of this rank's part of the result in its outbox.
class LockstepRunner {
 public:
  LockstepRunner(const Context& context, const ProductPlan& plan, const Routes& routes, TaskRunner& buffers,
                 Teams& teams)
      : context(context), plan(plan), routes(routes), buffers(buffers), teams(teams) {}
  LockstepRunner(const LockstepRunner&) = delete;
  LockstepRunner& operator=(const LockstepRunner&) = delete;
  virtual ~LockstepRunner() = default;

  /// Collective. False if it was told to stop.
  virtual bool run(int round) = 0;

 protected:
  using Step = Lockstep::Step;

  [[nodiscard]] const Sector& sector_of(const Step& step) const { return form.sectors[step.sector]; }
  [[nodiscard]] Panel panel(Role role, const Step& step, Reals data) const {
    return panel_of(role, form, sector_of(step), step.brick, data);
  }
  [[nodiscard]] bool is_defined(Role role) const { return role == Role::right && plan.definition(); }
  /// Where the exchanged form of a matrix lies in the workspace.
  [[nodiscard]] Reals exchanged(Role role) const {
    return {context.buffer(layout.exchanged[static_cast<int>(role)]).data(), context.precision};
  }
  [[nodiscard]] Reals outbox() const { return context.store.outbox(context.world.rank(), context.precision).address(); }

  const Context& context;
  const ProductPlan& plan;
  const ProductForm& form = plan.form();
  const Lockstep& lockstep = *plan.lockstep();
  const Workspace::Layout layout = plan.workspace().layout();
  const Routes& routes;
  TaskRunner& buffers;
  Teams& teams;
};

std::unique_ptr<LockstepRunner> torus_runner(const Context& context, const ProductPlan& plan, const Routes& routes,
                                             TaskRunner& buffers, Teams& teams);
std::unique_ptr<LockstepRunner> pblas_runner(const Context& context, const ProductPlan& plan, const Routes& routes,
                                             TaskRunner& buffers, Teams& teams);

}  // namespace torcc
