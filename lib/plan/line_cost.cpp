#include "plan/line_cost.hpp"

#include <algorithm>
#include <set>

#include "plan/cost.hpp"
#include "plan/pblas_cost.hpp"
#include "plan/thread_plan.hpp"

namespace torcc {
namespace {

constexpr int timed_ranks = 16;

double assembly_flops(const ProductPlan& product, const PanelKey& panel) {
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
  return 2 * count;
}

class LineCost {
 public:
  LineCost(const ProductPlan& product, const Intermediates& intermediates, const StageContext& stage)
      : product_(product),
        stage_(stage),
        worker_(product.threads ? one_thread_of(machine_) : machine_),
        cost_(product, intermediates, worker_) {}

  [[nodiscard]] Runs runs() const {
    Runs all = multiplying();
    all.first_run = stage_.mixed ? all.fp32 : all.fp64;
    if (!product_.definition()) return all;
    Runs assembly;
    for (const auto& [rank, kept] : stage_.kept) {
      const Runs one = assembling(rank, kept);
      for (Work Runs::*run : every_run) (assembly.*run).add_beside(one.*run);
    }
    for (Work Runs::*run : every_run) {
      (assembly.*run).scale_counts(1.0 * machine_.ranks / static_cast<double>(stage_.kept.size()));
      all.*run += assembly.*run;
    }
    return all;
  }

 private:
  static constexpr std::array every_run{&Runs::first_run, &Runs::fp32, &Runs::fp64};

  /// Operations are counted on all ranks. The busiest one is timed, with an even sample of the others.
  [[nodiscard]] Runs multiplying() const {
    std::vector<double> flops(machine_.ranks);
    double all_flops = 0;
    for (int rank = 0; rank < machine_.ranks; ++rank) {
      for (const PanelTask& task : product_.tasks(rank)) {
        flops[rank] += 2 * product_.form().sectors[task.sector].multiply_adds(task.brick);
      }
      all_flops += flops[rank];
    }
    if (product_.lockstep())
      return {.fp32 = in_lockstep(all_flops, Precision::fp32), .fp64 = in_lockstep(all_flops, Precision::fp64)};
    std::set<Size> timed{std::ranges::max_element(flops) - flops.begin()};
    const int count = std::min(machine_.ranks, timed_ranks);
    for (int n = 0; n < count; ++n) timed.insert(share(machine_.ranks, count, n).begin);
    Runs runs;
    for (const Size rank : timed) {
      const Locality locality = locality_of(product_, static_cast<int>(rank), stage_.plan);
      runs.fp32.add_beside(tasks_of(static_cast<int>(rank), locality, Precision::fp32));
      runs.fp64.add_beside(tasks_of(static_cast<int>(rank), locality, Precision::fp64));
    }
    for (Work Runs::*run : {&Runs::fp32, &Runs::fp64}) {
      Work& work = runs.*run;
      if (work.flops > 0) work.scale_counts(all_flops / work.flops);
      work.flops = all_flops;
      work.seconds += 2 * product_.rounds() * barrier_seconds(machine_) + line_overhead_seconds(machine_);
      if (machine_.ranks > 1) work.seconds += unevenness * work.arithmetic_seconds;
    }
    return runs;
  }

  [[nodiscard]] Work in_lockstep(double flops, Precision precision) const {
    Work work;
    if (machine_.backend == Backend::scalapack) {
      work = pblas_work(product_, cost_, locality_of(product_, 0, stage_.plan), precision, machine_);
    } else {
      const PipelineCost cost = product_.lockstep()->cost(product_.form(), precision);
      work.add(cost.traffic);
      work.arithmetic_seconds = flops / machine_.ranks / gemm_flops(precision, machine_);
      work.seconds = cost.seconds;
    }
    work.scale_counts(machine_.ranks);
    work.flops = flops;
    work.seconds += line_overhead_seconds(machine_);
    return work;
  }

  [[nodiscard]] Work tasks_of(int rank, const Locality& locality, Precision precision) const {
    Work work;
    double steps = 0;
    std::vector<double> seconds;
    const PanelTask* before = nullptr;
    for (const PanelTask& task : product_.tasks(rank)) {
      const Work one = cost_.task(task, std::exchange(before, &task), precision, locality);
      work += one;
      seconds.push_back(one.seconds);
      steps += static_cast<double>(
          ceil_div(product_.form().sectors[task.sector].depth.size(task.brick.depth), task.step_depth));
    }
    add_transfer_time(work, steps, machine_);
    if (!product_.threads) return work;
    work.seconds = line_seconds(*product_.threads, seconds, precision, machine_);
    work.arithmetic_seconds /= machine_.threads;
    work.packed_bytes += reduction_traffic(*product_.threads, precision);
    return work;
  }

  [[nodiscard]] Runs assembling(int rank, const KeptPanels& kept) const {
    std::map<PanelKey, double> uses;
    for (const PanelTask& task : product_.tasks(rank)) {
      for (const Brick& step : product_.steps(task)) ++uses[product_.key(task.sector, step)];
    }
    Runs runs;
    for (const auto& [key, count] : uses) {
      const auto panel = kept.panels.find(key);
      add_panel(runs, key, count, panel != kept.panels.end() ? &panel->second : nullptr);
    }
    for (Work Runs::*run : every_run) add_transfer_time(runs.*run, 0, machine_);
    return runs;
  }

  void add_panel(Runs& runs, const PanelKey& key, double uses, const KeptPanel* kept) const {
    const double flops = assembly_flops(product_, key);
    const auto assembly = [&](Precision precision) {
      Work work = cost_.assembly(key, precision, remote_factors_);
      if (work.flops > 0) work = flops / work.flops * work;
      work.flops = flops;
      work.seconds *= 1.0 * worker_.threads / machine_.threads;
      work.arithmetic_seconds *= 1.0 * worker_.threads / machine_.threads;
      return work;
    };
    const Work in_fp32 = assembly(Precision::fp32), in_fp64 = assembly(Precision::fp64);
    if (kept == nullptr) {
      runs.first_run += uses * (stage_.mixed ? in_fp32 : in_fp64);
      runs.fp32 += uses * in_fp32;
      runs.fp64 += uses * in_fp64;
      return;
    }
    const auto elements = static_cast<double>(kept->elements), bytes = static_cast<double>(kept->bytes());
    runs.first_run += kept->keeping == Keeping::fp32 ? in_fp32 : in_fp64;
    runs.first_run.seconds += kept->on_disk ? disk_seconds(0, bytes, 1, machine_) : fresh_seconds(bytes, machine_);
    runs.first_run.disk_written_bytes += kept->on_disk ? bytes : 0;
    if (kept->keeping == Keeping::fp32) runs.fp64 += uses * in_fp64;
    if (kept->keeping == Keeping::split) runs.fp64.seconds += uses * move_seconds(elements, Precision::fp64, machine_);
  }

  const ProductPlan& product_;
  const StageContext& stage_;
  const Machine& machine_ = stage_.machine;
  Machine worker_;  ///< What runs a task.
  ProductCost cost_;
  double remote_factors_ =
      product_.definition()
          ? remote_share(machine_) * uncopied_share(product_.definition()->left().term.tensor, stage_.plan)
          : 0;
};

}  // namespace

Runs product_runs(const ProductPlan& product, const Intermediates& intermediates, const StageContext& stage) {
  return LineCost(product, intermediates, stage).runs();
}

}  // namespace torcc
