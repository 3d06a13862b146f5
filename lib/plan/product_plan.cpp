#include "plan/product_plan.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "plan/disk_layout.hpp"

namespace torcc {
namespace {

/// Panels of this size stay in cache from packing to unpacking.
constexpr Size cached_panel = Size{1} << 19;
/// Deep enough that a GEMM's passes over its result cost little.
constexpr Size efficient_depth = 768;

/// Limits on a step's sides, in unpacked elements.
struct Sides {
  Size rows = 0, columns = 0, depth = 0;
};

Sides step_sides(const Sector& sector, const Brick& brick, Size panel_limit, bool on_device) {
  const Size m = sector.rows.size(brick.rows);
  const Size n = sector.columns.size(brick.columns);
  const Size k = sector.depth.size(brick.depth);
  if (sector.mirrored) {  // Square, so that the panels of a task and of its mirror image match.
    const auto side = static_cast<Size>(std::sqrt(panel_limit));
    return {side, side, side};
  }
  panel_limit /= std::ssize(sector.parities);
  const Size small = on_device ? panel_limit : std::min(cached_panel, panel_limit);
  // Where one matrix is small, nothing is packed twice, and the other two stream through the cache.
  if (n * k <= small) return {std::max<Size>(small / std::max(n, k), 1), n, k};
  if (m * k <= small) return {m, std::max<Size>(small / std::max(m, k), 1), k};
  if (m * n <= small / 4) return {m, n, std::max<Size>(small / std::max(m, n), 1)};

  const auto side = static_cast<Size>(std::sqrt(2 * panel_limit));
  const Size depth = std::min({k, efficient_depth, side});
  const Size longest = panel_limit / depth;
  const Size rows = std::min({m, longest, std::max(side, 2 * panel_limit / n)});
  const Size columns = std::min({n, longest, 2 * panel_limit / rows});
  return {rows, columns, std::max(depth, panel_limit / 2 / std::max(rows, columns))};
}

}  // namespace

ProductPlan::ProductPlan(const ProductLine& line, const Machine& machine)
    : form_(line, !runs_in_lockstep(machine)), machine_(machine) {
  if (runs_in_lockstep(machine)) {
    lockstep_.emplace(form_, machine);
  } else {
    shares_ = spread(form_, machine);
  }
  if (form_.right.tensor().definition() != nullptr) definition_.emplace(form_.right.tensor());
}

ProductPlan ProductPlan::in_shares_of(int workers) const {
  ProductPlan plan = *this;
  plan.shares_ = {{}};
  for (const std::vector<Task>& share : spread(form_, {.ranks = workers, .ranks_per_node = workers})) {
    plan.shares_[0].insert(plan.shares_[0].end(), share.begin(), share.end());
  }
  return plan;
}

void ProductPlan::cut(Size panel_limit) {
  tasks_.assign(machine_.ranks, {});
  if (lockstep_) {
    lockstep_->cut(form_, panel_limit);
    for (int rank = 0; rank < machine_.ranks; ++rank) tasks_[rank] = lockstep_->tasks(rank);
    std::tie(workspace_, outbox_, rounds_) =
        std::tuple(lockstep_->workspace(), lockstep_->outbox(), lockstep_->rounds());
  } else {
    cut_shares(panel_limit);
  }
  if (definition_ && !form_.sectors.empty()) {
    workspace_.block = definition_->largest_block();
    workspace_.factor = definition_->largest_factor();
    workspace_.fetched_factors = machine_.fetches() ? 2 * workspace_.factor : 0;
  }
  if (machine_.disk) {
    workspace_.fetched = with_alignment(workspace_.fetched);
    workspace_.fetched_factors = with_alignment(workspace_.fetched_factors);
  }
}

void ProductPlan::cut_shares(Size panel_limit) {
  workspace_ = {};
  outbox_ = 0;
  rounds_ = 1;
  StepShapes shapes;
  for (int rank = 0; rank < machine_.ranks; ++rank) {
    for (const Task& share : shares_[rank]) add_tasks(share, panel_limit, tasks_[rank]);
    Size results = 0;
    for (const PanelTask& task : tasks_[rank]) {
      make_room_for(task, step_shapes(task, shapes));
      results += outbox_size(task);
    }
    rounds_ = std::max(rounds_, static_cast<int>(ceil_div(results, 4 * panel_limit)));
  }
  for (std::vector<PanelTask>& tasks : tasks_) deal_into_rounds(tasks);
}

/// Ranks wait for each other after each round, so every rank gives each round the same share of its work.
void ProductPlan::deal_into_rounds(std::vector<PanelTask>& tasks) {
  const auto work = [&](const Task& task) { return form_.sectors[task.sector].multiply_adds(task.brick) + 1; };
  double total = 0;
  for (const Task& task : tasks) total += work(task);
  double done = 0;
  std::vector<Size> filled(rounds_);
  for (PanelTask& task : tasks) {
    task.round = std::min(rounds_ - 1, static_cast<int>((done + work(task) / 2) / total * rounds_));
    done += work(task);
    filled[task.round] += outbox_size(task);
    outbox_ = std::max(outbox_, filled[task.round]);
  }
}

void ProductPlan::add_tasks(const Task& share, Size panel_limit, std::vector<PanelTask>& tasks) const {
  const Sector& sector = form_.sectors[share.sector];
  const Sides sides = step_sides(sector, share.brick, panel_limit, machine_.device_bytes > 0);
  for (const Range rows : sector.rows.cut(share.brick.rows, sides.rows)) {
    for (const Range columns : sector.columns.cut(share.brick.columns, sides.columns)) {
      Brick brick = sector.trimmed({rows, columns, share.brick.depth});
      // Untrimmed, a defined operand's panels are the same for all rows, and are stored once.
      if (definition_ && !brick.empty()) brick.columns = columns;
      if (!brick.empty()) tasks.push_back({{share.sector, brick}, sides.depth});
    }
  }
}

std::vector<Brick> ProductPlan::steps(const PanelTask& task) const {
  if (lockstep_) return lockstep_->bricks(task);
  std::vector<Brick> bricks;
  for (const Range depth : form_.sectors[task.sector].depth.cut(task.brick.depth, task.step_depth)) {
    bricks.push_back({task.brick.rows, task.brick.columns, depth});
  }
  return bricks;
}

PanelKey ProductPlan::key(int sector, const Brick& step) const {
  if (form_.sectors[sector].mirrored && step.depth < step.columns) return {this, sector, step.depth, step.columns};
  return {this, sector, step.columns, step.depth};
}

const std::vector<Range>& ProductPlan::step_shapes(const PanelTask& task, StepShapes& known) const {
  const auto [shapes, is_new] = known.try_emplace({task.sector, task.brick.depth, task.step_depth});
  if (!is_new) return shapes->second;
  const Axis& depth = form_.sectors[task.sector].depth;
  std::set<std::array<Size, 3>> seen;
  for (const Range step : depth.cut(task.brick.depth, task.step_depth)) {
    if (seen.insert({step.size(), depth.size(step), depth.size(step, Parity::even)}).second) {
      shapes->second.push_back(step);
    }
  }
  return shapes->second;
}

void ProductPlan::make_room_for(const PanelTask& task, const std::vector<Range>& depths) {
  const Sector& sector = form_.sectors[task.sector];
  const auto raise = [](Size& bound, Size size) { bound = std::max(bound, size); };
  // Whole blocks are fetched, for each term, even where a triangle of them is used.
  const auto fetched = [](const MatrixForm& operand, const Axis& free, Range free_groups, Size depth, Size pieces) {
    return std::ssize(operand.terms[0]) * (free.size(free_groups) * depth + padded(1) * pieces * free_groups.size());
  };
  raise(workspace_.result, sector.result_size(task.brick));
  const Range rows = task.brick.rows, columns = task.brick.columns;
  for (const Range depth : depths) {
    raise(workspace_.left, sector.panel_size(sector.rows, rows, sector.depth, depth));
    raise(workspace_.right, sector.panel_size(sector.depth, depth, sector.columns, columns));
    if (!machine_.fetches()) continue;
    const Size deep = sector.depth.size(depth);
    const Size right = definition_ ? 0 : fetched(form_.right, sector.columns, columns, deep, depth.size());
    raise(workspace_.fetched, padded(fetched(form_.left, sector.rows, rows, deep, depth.size()) + right));
  }
  if (machine_.has_nodes()) raise(workspace_.fetched, outbox_size(task));
}

Size ProductPlan::outbox_size(const Task& task) const {
  if (machine_.ranks == 1) return 0;
  const Sector& sector = form_.sectors[task.sector];
  const Size pieces = task.brick.rows.size() * task.brick.columns.size() * std::ssize(sector.parities);
  return sector.result_size(task.brick) + pieces * padded(1);
}

}  // namespace torcc
