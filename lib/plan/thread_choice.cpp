#include "plan/thread_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/units.hpp"
#include "plan/stage_plan.hpp"
#include "plan/task_cost.hpp"
#include "plan/thread_plan.hpp"

namespace torcc {
namespace {

constexpr Size smallest_panel = Size{1} << 14, largest_panel = Size{1} << 22;
/// Repeatable bits are given up only for a clear gain.
constexpr double lock_handicap = 1.1;
/// A stored panel is assembled once in about so many runs.
constexpr double runs_of_a_stage = 12;

struct Option {
  std::optional<ProductPlan> product;  ///< Nothing for the line as it is.
  std::optional<ThreadPlan> threads;
  double seconds = 0;

  [[nodiscard]] Size bytes() const { return threads ? threads->bytes() : 0; }
};

class Chooser {
 public:
  Chooser(const Machine& machine, Precision precision, double assembled_share)
      : machine_(machine), one_thread_(machine), precision_(precision), assembled_share_(assembled_share) {
    one_thread_.threads = 1;
    one_thread_.rates.cache_bytes /= machine.threads;
  }

  /// The fastest way to run a product, within `room` if that is given.
  [[nodiscard]] Option fastest(const ProductPlan& product, std::optional<Size> room) const {
    const std::vector<double> together = task_seconds(product, precision_, machine_, assembled_share_);
    Option best{.seconds = std::accumulate(together.begin(), together.end(), 0.0)};
    // Whole sectors need no packing twice, one share each little, and several each can be stolen.
    for (const int shares : {1, machine_.threads, 4 * machine_.threads}) {
      if (best.seconds < 4 * machine_.rates.team_seconds) break;
      ProductPlan tasks = product.in_shares_of(shares);
      Size limit = largest_panel;
      tasks.cut(limit);
      while (room && limit > smallest_panel &&
             machine_.threads * tasks.workspace().total() * real_bytes > *room * 3 / 4) {
        tasks.cut(limit /= 2);
      }
      consider(tasks, room, best);
    }
    return best;
  }

 private:
  void consider(const ProductPlan& tasks, std::optional<Size> room, Option& best) const {
    const std::vector<double> seconds = task_seconds(tasks, precision_, one_thread_, assembled_share_);
    if (std::accumulate(seconds.begin(), seconds.end(), 0.0) >= machine_.threads * best.seconds) return;
    ThreadPlan threads(tasks, seconds, machine_.threads);
    for (const Technique technique : all_techniques) {
      const Technique first_choice = machine_.reduction.value_or(Technique::replication);
      if (technique != first_choice && (machine_.reduction || !room || threads.shared.empty())) continue;
      threads.technique = technique;
      const double time =
          line_seconds(threads, seconds, precision_, machine_) * (technique == first_choice ? 1 : lock_handicap);
      if (time < best.seconds && (!room || threads.bytes() <= *room)) best = {tasks, threads, time};
    }
  }

  const Machine& machine_;
  Machine one_thread_;
  Precision precision_;
  double assembled_share_;
};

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
  const Size room = workspace_bytes + std::max(spare_bytes - kept.bytes, spare_bytes / 16);
  const double stored = static_cast<double>(kept.kept_elements) / std::max<double>(kept.wanted_elements, 1);
  const Chooser chooser(machine, mixed ? Precision::fp32 : Precision::fp64, 1 - stored + stored / runs_of_a_stage);
  std::vector<std::shared_ptr<ThreadPlan>> plans;
  for (ProgramPlan& program : programs) {
    for (std::optional<ProductPlan>& product : program.products) {
      if (!product) continue;
      ++choices.products;
      Option option = chooser.fastest(*product, std::nullopt);
      if (option.bytes() > room) {
        ++choices.held_back;
        choices.missing_bytes = std::max(choices.missing_bytes, option.bytes() - room);
        option = chooser.fastest(*product, room);
      }
      if (!option.threads) continue;
      ++choices.as_tasks;
      if (!option.threads->shared.empty()) ++choices.reductions[option.threads->technique];
      product = std::move(option.product);
      product->threads = plans.emplace_back(std::make_shared<ThreadPlan>(std::move(*option.threads)));
    }
  }
  choices.workspace_bytes = std::max(workspace_bytes, lay_out(plans, room));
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
