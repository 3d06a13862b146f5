#include "engine/product.hpp"

#include <algorithm>

#include "engine/delivery.hpp"
#include "engine/exchange.hpp"
#include "engine/lockstep_runner.hpp"
#include "plan/last_assembly.hpp"

namespace torcc {

void run_product(const Context& context, const Line& line, const ProductPlan& plan, const Routes& routes,
                 KeptOperands& kept, Teams& teams) {
  TaskRunner runner(context, plan, kept);
  std::unique_ptr<LockstepRunner> lockstep;
  if (plan.lockstep()) {
    lockstep = (plan.lockstep()->grid().placement() != nullptr ? torus_runner : pblas_runner)(context, plan, routes,
                                                                                              runner, teams);
  }
  Delivery delivery(context, line, plan.form());
  const std::vector<PanelTask>& tasks = plan.tasks(context.world.rank());
  const auto send = [&](const PanelTask& task, const Panel& result) {
    delivery.send(plan.form().sectors[task.sector], result, routes.outgoing[&task - tasks.data()]);
  };
  const auto expect = [&](const PanelTask& task, const Panel& result) {
    delivery.expect(plan.form().sectors[task.sector], result);
  };
  const bool frees_replicas = is_last_assembly(
      plan, context.world.rank(), [&](const PanelKey& key) { return kept.is_due(key, context.precision); });
  bool abandoned = false;
  for (int round = 0; round < plan.rounds(); ++round) {
    const auto of_round =
        std::ranges::partition_point(tasks, [&](const PanelTask& task) { return task.round < round; });
    const auto later = std::ranges::partition_point(tasks, [&](const PanelTask& task) { return task.round <= round; });
    abandoned = !(lockstep ? lockstep->run(round) : runner.run({of_round, later}, send, expect));
    if (routes.exchange) {
      deliver_by_exchange(context, plan, routes, teams, delivery);
      continue;
    }
    if (routes.any || abandoned) context.synchronize(abandoned);
    delivery.receive(routes.incoming[round], runner.fetcher());
    if (routes.any && round + 1 < plan.rounds()) context.synchronize();
  }
  delivery.finish();
  if (frees_replicas) context.replicas.clear();
  context.synchronize(abandoned);
}

}  // namespace torcc
