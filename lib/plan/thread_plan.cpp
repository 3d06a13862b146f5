#include "plan/thread_plan.hpp"

#include <algorithm>
#include <numeric>

#include "kernel/work_stealing.hpp"
#include "plan/cost.hpp"
#include "plan/routes.hpp"

namespace torcc {
namespace {

/// Runs of equal time. Neighbouring tasks share panels, and write neighbouring blocks.
std::vector<Range> deal(std::span<const double> seconds, int workers) {
  const double total = std::accumulate(seconds.begin(), seconds.end(), 0.0);
  std::vector<Range> queues;
  Size task = 0;
  double dealt = 0;
  for (int worker = 1; worker <= workers; ++worker) {
    const Size first = task;
    while (task < std::ssize(seconds) && dealt + seconds[task] / 2 <= total * worker / workers)
      dealt += seconds[task++];
    queues.push_back({first, task});
  }
  queues.back().end = std::ssize(seconds);
  return queues;
}

struct Arrival {
  Block block;
  std::size_t task = 0;
  Deposit::Piece piece;
};

/// Every piece that goes to a stored block, by block and then by task.
std::vector<Arrival> arrivals_of(const ProductPlan& product) {
  const ProductForm& form = product.form();
  const std::vector<MatrixTerm>& terms = form.result.terms[0];
  const Shape& shape = form.result.tensor().shape();
  std::vector<Arrival> arrivals;
  for (std::size_t task = 0; task < product.tasks(0).size(); ++task) {
    const Brick& brick = product.tasks(0)[task].brick;
    const Sector& sector = form.sectors[product.tasks(0)[task].sector];
    for_each_piece(sector, brick.rows, brick.columns, [&](Size row, Size column) {
      for (int term = 0; term < std::ssize(terms); ++term) {
        const Block block = terms[term].block(sector.rows.group(row), sector.columns.group(column));
        if (shape.is_stored(block)) arrivals.push_back({block, task, {row, column, term}});
      }
    });
  }
  std::ranges::stable_sort(arrivals, {}, &Arrival::block);
  return arrivals;
}

/// The time that a technique adds to that of the tasks, which unpack anyway.
double reduction_seconds(const ThreadPlan& plan, Precision precision, const Machine& machine) {
  if (plan.shared.empty()) return 0;
  const Size blocks = std::ssize(plan.shared);
  Size elements = 0;
  Size updates = 0;
  for (const SharedBlock& block : plan.shared) {
    elements += block.elements;
    updates += block.contributors;
  }
  const ReductionShape shape{elements, static_cast<int>(ceil_div(updates, blocks)), precision, elements / blocks};
  const auto predict = [&](Technique technique) {
    return predict_reduction(technique, shape, {plan.workers(), updates, shape.tile}, machine.rates.reductions);
  };
  const ReductionTime time = predict(plan.technique);
  if (plan.technique == Technique::replication) return time.merge;
  if (plan.has_fine_locks()) return time.total();
  return time.clear + std::max(0.0, time.updates - predict(Technique::replication).updates);
}

}  // namespace

ThreadPlan::ThreadPlan(const ProductPlan& product, std::span<const double> seconds, int workers)
    : queues(deal(seconds, workers)), deposits(seconds.size()), panel_bytes(product.workspace().total() * real_bytes) {
  const Shape& shape = product.form().result.tensor().shape();
  const std::vector<Arrival> arrivals = arrivals_of(product);
  for (auto first = arrivals.begin(), end = first; first != arrivals.end(); first = end) {
    const Block& block = reached.emplace_back(first->block);
    end = std::find_if(first, arrivals.end(), [&](const Arrival& other) { return other.block != block; });
    const std::optional<Size> number = first->task != end[-1].task ? std::optional(std::ssize(shared)) : std::nullopt;
    int contributors = 0;
    for (auto arrival = first; arrival != end; ++arrival) {
      std::vector<Deposit>& of_task = deposits[arrival->task];
      if (arrival == first || arrival[-1].task != arrival->task) of_task.push_back({block, {}, number, contributors++});
      of_task.back().pieces.push_back(arrival->piece);
    }
    if (!number) continue;
    shared.push_back({block, shape.volume(block), contributors});
    block_bytes = std::max(block_bytes, shape.volume(block) * real_bytes);
  }
}

bool ThreadPlan::has_fine_locks() const {
  return technique == Technique::full_locking || technique == Technique::cache_sensitive_locking;
}

Size ThreadPlan::worker_bytes() const {
  constexpr Size page = 4096;
  return round_up(panel_bytes + (has_fine_locks() ? block_bytes : 0), page);
}

Size ThreadPlan::shared_bytes(Precision precision) const {
  Size bytes = 0;
  for (const SharedBlock& block : shared) bytes += reduction_bytes(technique, block.shape(precision));
  return bytes;
}

double line_seconds(const ThreadPlan& plan, std::span<const double> task_seconds, Precision precision,
                    const Machine& machine) {
  if (task_seconds.empty()) return 0;
  return machine.rates.team_seconds + finishing_time(plan.queues, task_seconds) +
         unevenness * std::ranges::max(task_seconds) + reduction_seconds(plan, precision, machine);
}

double reduction_traffic(const ThreadPlan& plan, Precision precision) {
  if (plan.technique == Technique::tile_locking) return 0;
  Size bytes = plan.has_fine_locks() ? plan.shared_bytes(precision) : 0;
  for (const SharedBlock& block : plan.shared) {
    bytes += (block.contributors + (plan.has_fine_locks() ? 1 : -1)) * block.elements * width(precision);
  }
  return static_cast<double>(bytes);
}

}  // namespace torcc
