#include "engine/product.hpp"

#include "engine/multiply.hpp"

namespace torcc {
namespace {

struct Step {
  std::size_t task = 0;
  const Sector* sector = nullptr;
  Brick brick;
  bool is_first = false, is_last = false;  ///< Of its task.
};

class ProductRun {
 public:
  ProductRun(const Context& context, const Line& line, const ProductPlan& plan, const Routes& routes,
             KeptOperands& kept)
      : context_(context),
        plan_(plan),
        form_(plan.form()),
        routes_(routes),
        kept_(kept),
        unclaimed_(context.workspace),
        left_(context.processor.panel_memory(claim(plan.workspace().left).data()), context.precision),
        right_(context.processor.panel_memory(claim(plan.workspace().right).data()), context.precision),
        result_(context.processor.panel_memory(claim(plan.workspace().result).data()), context.precision),
        fetcher_(context.fetcher(claim(plan.workspace().fetched))),
        delivery_(context, line, form_) {
    const Workspace& sizes = plan.workspace();
    if (plan.definition())
      assembler_.emplace(context, plan, claim(sizes.block + 2 * sizes.factor + sizes.fetched_factors));
  }

  void run() {
    for (int round = 0; round < plan_.rounds(); ++round) {
      const bool abandoned = !compute(steps_of(round));
      if (routes_.any || abandoned) context_.synchronize(abandoned);
      delivery_.receive(routes_.incoming[round], fetcher_);
      if (routes_.any && round + 1 < plan_.rounds()) context_.synchronize();
    }
    delivery_.finish();
    context_.synchronize();
  }

 private:
  std::span<std::byte> claim(Size elements) {
    const std::span<std::byte> part = unclaimed_.first(elements * width(Precision::fp64));
    unclaimed_ = unclaimed_.subspan(part.size());
    return part;
  }

  [[nodiscard]] const std::vector<PanelTask>& tasks() const { return plan_.tasks(context_.world.rank()); }

  [[nodiscard]] std::vector<Step> steps_of(int round) const {
    std::vector<Step> steps;
    for (std::size_t number = 0; number < tasks().size(); ++number) {
      const PanelTask& task = tasks()[number];
      if (task.round != round) continue;
      for (const Brick& brick : plan_.steps(task)) {
        steps.push_back({number, &form_.sectors[task.sector], brick, brick.depth.begin == task.brick.depth.begin,
                         brick.depth.end == task.brick.depth.end});
      }
    }
    return steps;
  }

  /// False if it was told to stop.
  bool compute(const std::vector<Step>& steps) {
    std::vector<MoveList> packing;
    if (!steps.empty()) packing = request(steps[0], nullptr);
    for (std::size_t n = 0; n < steps.size(); ++n) {
      const Step& step = steps[n];
      fetcher_.wait();
      if (context_.stopping()) return false;
      context_.processor.apply(packing);
      if (n + 1 < steps.size()) packing = request(steps[n + 1], &step);
      const Sector& sector = *step.sector;
      const Panel right = assembler_ ? defined_panel(step) : right_panel(form_, sector, step.brick, right_);
      const Panel result = result_panel(form_, sector, step.brick, result_);
      multiply(context_, sector, step.brick, left_panel(form_, sector, step.brick, left_), right, result,
               !step.is_first);
      if (step.is_last) delivery_.send(sector, result, routes_.outgoing[step.task]);
    }
    return true;
  }

  /// Starts pulling a step's blocks, but for a panel that the step before has already packed.
  std::vector<MoveList> request(const Step& step, const Step* before) {
    const bool same_depth =
        before != nullptr && before->sector == step.sector && before->brick.depth == step.brick.depth;
    std::vector<MoveList> packing;
    fetcher_.clear();
    if (!same_depth || before->brick.rows != step.brick.rows) {
      plan_packing(left_panel(form_, *step.sector, step.brick, left_), form_.left.terms, false, fetcher_, packing);
    }
    if (!assembler_ && (!same_depth || before->brick.columns != step.brick.columns)) {
      plan_packing(right_panel(form_, *step.sector, step.brick, right_), form_.right.terms, form_.triangular, fetcher_,
                   packing);
    }
    return packing;
  }

  Panel defined_panel(const Step& step) {
    const PanelKey key = plan_.key(tasks()[step.task].sector, step.brick);
    const Panel stored =
        kept_.get(key, right_panel(form_, *step.sector, {{}, key.columns, key.depth}, right_), *assembler_);
    return key.columns == step.brick.columns ? stored : stored.transpose();
  }

  const Context& context_;
  const ProductPlan& plan_;
  const ProductForm& form_;
  const Routes& routes_;
  KeptOperands& kept_;
  std::span<std::byte> unclaimed_;
  Reals left_, right_, result_;
  Fetcher fetcher_;
  Delivery delivery_;
  std::optional<Assembler> assembler_;
};

}  // namespace

void run_product(const Context& context, const Line& line, const ProductPlan& plan, const Routes& routes,
                 KeptOperands& kept) {
  ProductRun(context, line, plan, routes, kept).run();
}

}  // namespace torcc
