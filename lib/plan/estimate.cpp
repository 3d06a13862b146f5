#include "plan/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "plan/stage_plan.hpp"

namespace torcc {
namespace {

constexpr double real_bytes = width(Precision::fp64);

Work& operator+=(Work& total, const Work& more) {
  total.flops += more.flops;
  total.remote_bytes += more.remote_bytes;
  return total;
}

/// The work of assembling any panel of a defined operand, from running sums down the depth of each column.
class AssemblyWork {
 public:
  AssemblyWork(const ProductPlan& product, const Sector& sector) : depth_groups_(sector.depth.groups().end) {
    for (Size column = 0; column < sector.columns.groups().end; ++column) {
      sums_.push_back(0);
      for (Size depth = 0; depth < depth_groups_; ++depth) {
        double count = sums_.back();
        for (const Block& block :
             source_blocks(product.form().right, sector.depth.group(depth), sector.columns.group(column))) {
          count += product.definition()->multiply_adds(block);
        }
        sums_.push_back(count);
      }
    }
    // Both factors of a block are pulled for it, and each of their elements is used once for each of the other's rows.
    bytes_per_multiply_add_ = 2 * real_bytes / std::sqrt(static_cast<double>(product.definition()->largest_block()));
  }

  [[nodiscard]] Work of(const Brick& step, double remote_share) const {
    double count = 0;
    for (Size column = step.columns.begin; column < step.columns.end; ++column) {
      const double* sums = &sums_[column * (depth_groups_ + 1)];
      count += sums[step.depth.end] - sums[step.depth.begin];
    }
    return {2 * count, count * bytes_per_multiply_add_ * remote_share};
  }

 private:
  Size depth_groups_;
  std::vector<double> sums_;
  double bytes_per_multiply_add_;
};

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

  void add_rank(int rank, const KeptPanels& kept) {
    for (std::size_t n = 0; n < programs.size(); ++n) {
      for (const auto& product : plan_.programs()[n].products) {
        if (product) add_product(*product, rank, kept, programs[n]);
      }
    }
  }

  std::vector<ProgramEstimate> programs;

 private:
  void add_product(const ProductPlan& product, int rank, const KeptPanels& kept, ProgramEstimate& total) {
    std::set<PanelKey> filled;
    for (const PanelTask& task : product.tasks(rank)) {
      const Work work = task_work(product, task, remote_share_);
      for (Work* run : {&total.first_run, &total.fp32, &total.fp64}) *run += work;
      if (!product.definition()) continue;
      const Sector& sector = product.form().sectors[task.sector];
      const AssemblyWork& assembly = assemblies_.try_emplace(&sector, product, sector).first->second;
      for (const Brick& step : product.steps(task)) {
        const PanelKey key{&product, task.sector, step.columns, step.depth};
        const auto panel = kept.panels.find(key);
        const bool is_kept = panel != kept.panels.end();
        const Work assembling = assembly.of(step, remote_share_);
        if (!is_kept || filled.insert(key).second) total.first_run += assembling;
        if (!is_kept) total.fp32 += assembling;
        if (!is_kept || panel->second.keeping == Keeping::fp32) total.fp64 += assembling;
      }
    }
  }

  const StagePlan& plan_;
  double remote_share_;
  std::map<const Sector*, AssemblyWork> assemblies_;
};

}  // namespace

StageEstimate estimate(const Stage& stage, const Machine& machine) {
  Distributions distributions(machine.ranks);
  const StagePlan plan(stage, machine, distributions);
  Estimator estimator(plan, machine);
  Size most_kept = 0;
  double wanted_elements = 0;
  double kept_elements = 0;
  for (int rank = 0; rank < machine.ranks; ++rank) {
    const KeptPanels kept = plan.kept_panels(rank);
    estimator.add_rank(rank, kept);
    most_kept = std::max(most_kept, kept.bytes);
    wanted_elements += static_cast<double>(kept.wanted_elements);
    kept_elements += static_cast<double>(kept.kept_elements);
  }
  return {.fits = plan.floor_bytes() <= machine.bytes_per_rank,
          .floor_bytes = plan.floor_bytes(),
          .planned_bytes = plan.fixed_bytes() + most_kept,
          .stored_share = wanted_elements > 0 ? kept_elements / wanted_elements : 1,
          .programs = estimator.programs};
}

}  // namespace torcc
