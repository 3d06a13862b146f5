#include "plan/task_cost.hpp"

#include "plan/product_cost.hpp"

namespace torcc {

std::vector<double> task_seconds(const ProductPlan& product, Precision precision, const Machine& machine,
                                 double assembled_share) {
  const ProductCost cost(product, {}, machine);
  std::vector<double> all;
  const PanelTask* before = nullptr;
  for (const PanelTask& task : product.tasks(0)) {
    all.push_back(cost.task(task, std::exchange(before, &task), precision).seconds);
    if (!product.definition()) continue;
    const PanelKey panels{&product, task.sector, task.brick.columns, task.brick.depth};
    all.back() += assembled_share * cost.assembly(panels, precision).seconds;
  }
  return all;
}

}  // namespace torcc
