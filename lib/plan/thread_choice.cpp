#include "plan/thread_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "core/units.hpp"
#include "plan/cost.hpp"
#include "plan/product_cost.hpp"
#include "plan/stage_plan.hpp"
#include "plan/thread_plan.hpp"

namespace torcc {
namespace {

/// Repeatable bits are given up only for a clear gain.
constexpr double lock_handicap = 1.1;
/// The BLAS copies more of a whole task's panels than of a thread's part of a step.
constexpr Size blas_bytes_of_a_task = Size{5} << 20;

struct Option {
  std::optional<ProductPlan> product;  ///< Nothing for the line as it is.
  std::optional<ThreadPlan> threads;
  double seconds = 0;
};

/// How a stage's products mostly run.
struct Usage {
  Precision precision = Precision::fp64;
  double assembled_share = 1;  ///< Of the defined panels, in a run.
};

double sum_of(const std::vector<double>& seconds) { return std::accumulate(seconds.begin(), seconds.end(), 0.0); }

/// Finds the fastest way to run one product.
class Chooser {
 public:
  Chooser(const ProductPlan& product, const Intermediates& intermediates, const Machine& machine, Usage usage)
      : product_(product),
        machine_(machine),
        usage_(usage),
        one_thread_(one_thread_of(machine)),
        alone_(product, intermediates, one_thread_),
        together_seconds_(sum_of(task_seconds(product, ProductCost(product, intermediates, machine)))) {}

  [[nodiscard]] Option fastest(std::optional<Size> room) const {
    Option best{.seconds = together_seconds_};
    // Whole sectors need no packing twice, one share each little, and several each can be stolen.
    for (const int shares : {1, machine_.threads, 4 * machine_.threads}) {
      if (best.seconds < 4 * machine_.rates.team_seconds) break;
      ProductPlan tasks = product_.in_shares_of(shares);
      const auto all_panels = [&] { return machine_.threads * tasks.workspace().total() * real_bytes; };
      for (Size limit = largest_panel(machine_); limit >= smallest_panel; limit /= 2) {
        tasks.cut(limit);
        if (!room || all_panels() <= *room * 3 / 4) break;
      }
      consider(tasks, room, best);
    }
    return best;
  }

 private:
  [[nodiscard]] std::vector<double> task_seconds(const ProductPlan& tasks, const ProductCost& cost) const {
    std::vector<double> all;
    const PanelTask* before = nullptr;
    for (const PanelTask& task : tasks.tasks(0)) {
      all.push_back(cost.task(task, std::exchange(before, &task), usage_.precision).seconds);
      if (!tasks.definition()) continue;
      const PanelKey panels{&tasks, task.sector, task.brick.columns, task.brick.depth};
      all.back() += usage_.assembled_share * cost.assembly(panels, usage_.precision).seconds;
    }
    return all;
  }

  void consider(const ProductPlan& tasks, std::optional<Size> room, Option& best) const {
    const std::vector<double> seconds = task_seconds(tasks, alone_);
    if (sum_of(seconds) >= machine_.threads * best.seconds) return;
    ThreadPlan threads(tasks, seconds, machine_.threads);
    const Technique first_choice = machine_.reduction.value_or(Technique::replication);
    const bool may_lock = room && !machine_.reduction;
    for (const Technique technique : all_techniques) {
      if (technique != first_choice && !may_lock) continue;
      threads.technique = technique;
      const double handicap = technique == first_choice ? 1 : lock_handicap;
      const double time = handicap * line_seconds(threads, seconds, usage_.precision, machine_);
      if (time < best.seconds && (!room || threads.bytes() <= *room)) best = {tasks, threads, time};
    }
  }

  const ProductPlan& product_;
  const Machine& machine_;
  Usage usage_;
  Machine one_thread_;
  ProductCost alone_;
  double together_seconds_;
};

/// A bound on the tables of deposits, were all products tasks.
Size table_bytes(const std::vector<ProgramPlan>& programs) {
  constexpr Size per_piece = 256;
  Size pieces = 0;
  for (const ProgramPlan& program : programs) {
    for (const std::optional<ProductPlan>& product : program.products) {
      if (!product) continue;
      for (const Sector& sector : product->form().sectors)
        pieces += sector.rows.groups().end * sector.columns.groups().end;
    }
  }
  return pieces * per_piece;
}

/// As far as `room` allows, a thread's workspace is at the same place in all lines, so that it stays near that thread.
Size lay_out(const std::vector<std::shared_ptr<ThreadPlan>>& plans, Size room) {
  Size widest = 0;
  for (const auto& plan : plans) widest = std::max(widest, plan->worker_bytes());
  Size bytes = 0;
  for (const auto& plan : plans) {
    plan->stride = plan->workers() * widest + plan->shared_bytes() <= room ? widest : plan->worker_bytes();
    bytes = std::max(bytes, plan->workers() * plan->stride + plan->shared_bytes());
  }
  return bytes;
}

}  // namespace

ThreadChoices share_among_threads(std::vector<ProgramPlan>& programs, const Machine& machine, bool mixed,
                                  Size workspace_bytes, Size spare_bytes, const KeptPanels& kept) {
  ThreadChoices choices;
  TORCC_ASSERT(machine.ranks == 1);
  const Size tables = table_bytes(programs);
  const Size free_bytes = std::max(spare_bytes - kept.bytes, spare_bytes / 16) - tables;
  const Size for_blas = std::min(machine.threads * blas_bytes_of_a_task, free_bytes / 2);
  const Size room = free_bytes < 0 ? 0 : workspace_bytes + free_bytes - for_blas;
  const double stored = static_cast<double>(kept.kept_elements) / std::max<double>(kept.wanted_elements, 1);
  const Usage usage{mixed ? Precision::fp32 : Precision::fp64, 1 - stored + stored / runs_of_a_stage};
  std::vector<std::shared_ptr<ThreadPlan>> plans;
  for (ProgramPlan& program : programs) {
    for (std::optional<ProductPlan>& product : program.products) {
      if (!product) continue;
      ++choices.products;
      const Chooser chooser(*product, program.intermediates, machine, usage);
      Option option = chooser.fastest(std::nullopt);
      if (option.threads && option.threads->bytes() > room) {
        ++choices.held_back;
        choices.missing_bytes = std::max(choices.missing_bytes, option.threads->bytes() - room);
        option = chooser.fastest(room);
      }
      if (!option.threads) continue;
      ++choices.as_tasks;
      if (!option.threads->shared.empty()) ++choices.reductions[option.threads->technique];
      product = std::move(option.product);
      product->threads = plans.emplace_back(std::make_shared<ThreadPlan>(std::move(*option.threads)));
    }
  }
  const Size for_tasks = lay_out(plans, room);
  choices.workspace_bytes = std::max(workspace_bytes, for_tasks);
  if (!plans.empty()) choices.other_bytes = tables + std::min(for_blas, for_tasks / 4);
  return choices;
}

bool ThreadChoices::is_repeatable() const { return reductions.size() == reductions.count(Technique::replication); }

std::vector<std::string> ThreadChoices::sentences() const {
  if (products == 0) return {};
  std::string sums;
  for (const auto& [technique, lines] : reductions) {
    sums += fmt::format("{} {} in {}", sums.empty() ? "; they share sums by" : ",", name_of(technique), lines);
  }
  std::vector sentences{fmt::format("{} of {} products run as tasks{}.", as_tasks, products, sums)};
  if (held_back > 0) {
    sentences.push_back(fmt::format("The memory limit forced a slower plan on {} of them, which lack up to {}.",
                                    held_back, format_bytes(missing_bytes)));
  }
  if (!is_repeatable())
    sentences.emplace_back("Locks leave the order of sums open, so last digits may vary between runs.");
  return sentences;
}

}  // namespace torcc
