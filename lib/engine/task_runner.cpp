#include "engine/task_runner.hpp"

#include "engine/multiply.hpp"

namespace torcc {

TaskRunner::TaskRunner(const Context& context, const ProductPlan& plan, KeptOperands& kept)
    : context_(context),
      plan_(plan),
      form_(plan.form()),
      kept_(kept),
      layout_(plan.workspace().layout()),
      left_(context.processor.panel_memory(context.buffer(layout_.left).data()), context.precision),
      right_(context.processor.panel_memory(context.buffer(layout_.right).data()), context.precision),
      result_(context.processor.panel_memory(context.buffer(layout_.result).data()), context.precision),
      fetcher_(context.fetcher(context.buffer(layout_.fetched))) {
  if (plan.definition()) assembler_.emplace(context, plan, context.buffer(layout_.definition));
}

bool TaskRunner::run(std::span<const PanelTask> tasks, const Taker& deliver, const Taker& expect) {
  std::vector<Step> steps;
  for (const PanelTask& task : tasks) {
    for (const Brick& brick : plan_.steps(task)) steps.push_back({&task, brick});
  }
  std::vector<MoveList> packing;
  if (!steps.empty()) packing = request(steps[0]);
  for (std::size_t n = 0; n < steps.size(); ++n) {
    const auto& [task, brick] = steps[n];
    fetcher_.wait();
    if (context_.stopping()) return false;
    context_.apply(packing);
    if (n + 1 < steps.size()) packing = request(steps[n + 1]);
    const Sector& sector = form_.sectors[task->sector];
    const Panel result = panel_of(Role::result, form_, sector, brick, result_);
    if (expect && brick.depth.end == task->brick.depth.end) expect(*task, result);
    multiply(context_, sector, brick, panel_of(Role::left, form_, sector, brick, left_), right_operand(steps[n]),
             result, brick.depth.begin != task->brick.depth.begin);
    if (brick.depth.end == task->brick.depth.end) deliver(*task, result);
  }
  return true;
}

/// Starts pulling a step's blocks, but for a panel that the step before has already packed.
std::vector<MoveList> TaskRunner::request(const Step& step) {
  const Task now{step.task->sector, step.brick};
  const Task before = std::exchange(requested_, now);
  const Sector& sector = form_.sectors[step.task->sector];
  std::vector<MoveList> packing;
  fetcher_.clear();
  if (!now.shares_panel(Role::left, before)) {
    plan_packing(panel_of(Role::left, form_, sector, step.brick, left_), form_.left.terms, false, fetcher_, packing);
  }
  if (!assembler_ && !now.shares_panel(Role::right, before)) {
    plan_packing(panel_of(Role::right, form_, sector, step.brick, right_), form_.right.terms, form_.triangular,
                 fetcher_, packing);
  }
  return packing;
}

Panel TaskRunner::right_operand(const Step& step) {
  if (!assembler_) return panel_of(Role::right, form_, form_.sectors[step.task->sector], step.brick, right_);
  const PanelKey key = plan_.key(step.task->sector, step.brick);
  const Panel stored = defined_panel(key);
  return key.columns == step.brick.columns ? stored : stored.transpose();
}

Panel TaskRunner::defined_panel(const PanelKey& key) {
  const Panel spare = panel_of(Role::right, form_, form_.sectors[key.sector], {{}, key.columns, key.depth}, right_);
  return kept_.get(key, spare, *assembler_);
}

}  // namespace torcc
