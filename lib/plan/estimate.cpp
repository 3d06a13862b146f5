#include "plan/estimate.hpp"

#include <algorithm>
#include <cmath>

#include "plan/stage_plan.hpp"

namespace torcc {
namespace {

/// The work of assembling one panel of a defined operand.
Work assembly_work(const ProductPlan& product, const PanelKey& panel, double remote_share) {
  const Sector& sector = product.form().sectors[panel.sector];
  double count = 0;
  for (Size column = panel.columns.begin; column < panel.columns.end; ++column) {
    for (Size depth = panel.depth.begin; depth < panel.depth.end; ++depth) {
      for (const Block& block :
           source_blocks(product.form().right, sector.depth.group(depth), sector.columns.group(column))) {
        count += product.definition()->multiply_adds(block);
      }
    }
  }
  // Both factors of a block are pulled for it, and each of their elements is used once for each of the other's rows.
  const double edge = std::sqrt(static_cast<double>(product.definition()->largest_block()));
  return {2 * count, 2 * real_bytes * count / edge * remote_share};
}

Work operator*(double factor, const Work& work) { return {factor * work.flops, factor * work.remote_bytes}; }

Work task_work(const ProductPlan& product, const PanelTask& task, double remote_share) {
  const ProductForm& form = product.form();
  const Sector& sector = form.sectors[task.sector];
  const auto [rows, columns, depth] = task.brick;
  const Size right = product.definition() ? 0 : std::ssize(form.right.terms[0]) * sector.columns.size(columns);
  const Size pulled = (std::ssize(form.left.terms[0]) * sector.rows.size(rows) + right) * sector.depth.size(depth);
  return {2 * sector.multiply_adds(task.brick),
          static_cast<double>(pulled + sector.result_size(task.brick)) * real_bytes * remote_share};
}

class Estimator {
 public:
  Estimator(const StagePlan& plan, const Machine& machine)
      : plan_(plan), remote_share_(1 - std::min(1.0, 1.0 * machine.ranks_per_node / machine.ranks)) {
    for (const ProgramPlan& program : plan.programs()) programs.push_back({program.program.name()});
  }

  void add_products(int rank) {
    for_each_product([&](const ProductPlan& product, ProgramEstimate& total) {
      for (const PanelTask& task : product.tasks(rank)) {
        const Work work = task_work(product, task, remote_share_);
        for (Work* run : {&total.first_run, &total.fp32, &total.fp64}) *run += work;
      }
    });
  }

  /// The rank stands for `weight` of them.
  void add_assembly(int rank, const KeptPanels& kept, double weight) {
    for_each_product([&](const ProductPlan& product, ProgramEstimate& total) {
      if (!product.definition()) return;
      std::map<PanelKey, double> uses;
      for (const PanelTask& task : product.tasks(rank)) {
        for (const Brick& step : product.steps(task)) ++uses[product.key(task.sector, step)];
      }
      for (const auto& [key, count] : uses) {
        const auto panel = kept.panels.find(key);
        const bool is_kept = panel != kept.panels.end();
        const Work once = weight * assembly_work(product, key, remote_share_);
        total.first_run += (is_kept ? 1 : count) * once;
        if (!is_kept) total.fp32 += count * once;
        if (!is_kept || panel->second.keeping == Keeping::fp32) total.fp64 += count * once;
      }
    });
  }

  /// Every rank, unless there are so many panels that only a sample can be gone through.
  [[nodiscard]] Size ranks_to_visit(int ranks) {
    constexpr Size most_steps = 400'000;
    Size steps = 1;
    for_each_product([&](const ProductPlan& product, ProgramEstimate&) {
      if (!product.definition()) return;
      for (const PanelTask& task : product.tasks(0)) steps += std::ssize(product.steps(task));
    });
    return std::min<Size>(ranks, std::max<Size>(most_steps / steps, 8));
  }

  std::vector<ProgramEstimate> programs;

 private:
  template <class Use>
  void for_each_product(Use use) {
    for (std::size_t n = 0; n < programs.size(); ++n) {
      for (const auto& product : plan_.programs()[n].products) {
        if (product) use(*product, programs[n]);
      }
    }
  }

  const StagePlan& plan_;
  double remote_share_;
};

}  // namespace

StageEstimate estimate(const Stage& stage, const Machine& machine) {
  Distributions distributions(machine.ranks);
  const StagePlan plan(stage, machine, distributions);
  Estimator estimator(plan, machine);
  Size most_kept = 0;
  double wanted_elements = 0;
  double kept_elements = 0;
  for (int rank = 0; rank < machine.ranks; ++rank) estimator.add_products(rank);
  const Size visited = estimator.ranks_to_visit(machine.ranks);
  for (Size n = 0; n < visited; ++n) {
    const auto rank = static_cast<int>(share(machine.ranks, visited, n).begin);
    const KeptPanels kept = plan.kept_panels(rank);
    estimator.add_assembly(rank, kept, 1.0 * machine.ranks / visited);
    most_kept = std::max(most_kept, kept.bytes);
    wanted_elements += static_cast<double>(kept.wanted_elements);
    kept_elements += static_cast<double>(kept.kept_elements);
  }
  // A rank outside the sample may keep more.
  const Size spare = std::max<Size>(machine.bytes_per_rank + machine.unshared_bytes - plan.fixed_bytes(), 0);
  if (visited < machine.ranks) most_kept = std::min(spare, most_kept + most_kept / 4);
  return {.fits = plan.floor_bytes() <= machine.bytes_per_rank,
          .floor_bytes = plan.floor_bytes(),
          .planned_bytes = plan.fixed_bytes() + most_kept,
          .stored_share = wanted_elements > 0 ? kept_elements / wanted_elements : 1,
          .programs = estimator.programs};
}

}  // namespace torcc
