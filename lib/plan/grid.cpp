#include "plan/grid.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

namespace torcc {
namespace {

/// Costs of an element of each matrix, in multiply-adds.
struct Weights {
  double left = 0, right = 0, result = 0;
};

Weights weights_of(const ProductForm& form, const Machine& machine) {
  const double per_move = machine.has_nodes() ? 60 : 30;
  const auto weight = [&](const MatrixForm& matrix) { return per_move * static_cast<double>(matrix.terms[0].size()); };
  // Of the four orders of a paired result, about one is stored.
  const bool paired = !form.sectors.empty() && form.sectors[0].parities[0] != Parity::none;
  Weights weights{weight(form.left), weight(form.right), per_move + weight(form.result) / (paired ? 4 : 1)};
  // Two ranks that share a defined panel both assemble it and both store it.
  if (form.right.tensor().definition() != nullptr) weights.right += 2 * per_move;
  return weights;
}

double cost(const Sector& sector, const Brick& brick, const Weights& weights) {
  if (brick.empty()) return 0;
  const auto size = [&](const Axis& first, Range first_groups, const Axis& second, Range second_groups) {
    return static_cast<double>(sector.panel_size(first, first_groups, second, second_groups));
  };
  return sector.multiply_adds(brick) + weights.left * size(sector.rows, brick.rows, sector.depth, brick.depth) +
         weights.right * size(sector.depth, brick.depth, sector.columns, brick.columns) +
         weights.result * static_cast<double>(sector.result_size(brick));
}

struct Grid {
  Size rows = 1, columns = 1, layers = 1;
  double guess = 0;
};

/// The cost of the largest brick if all groups were equal and all were needed.
double guess_cost(const Sector& sector, const Grid& grid, const Weights& weights) {
  const auto longest = [&](const Axis& axis, Size parts) {
    const Range groups = axis.groups();
    return static_cast<double>(axis.size(groups, sector.parities[0]) * ceil_div(groups.end, parts)) /
           static_cast<double>(groups.end);
  };
  const double m = longest(sector.rows, grid.rows);
  const double n = longest(sector.columns, grid.columns);
  const double k = longest(sector.depth, grid.layers);
  return m * n * k + weights.left * m * k + weights.right * k * n + weights.result * m * n;
}

std::vector<Grid> promising_grids(const Sector& sector, Size ranks, const Weights& weights) {
  const Brick all = sector.whole();
  std::vector<Grid> grids;
  for (Size layers = 1; layers <= std::min(ranks, all.depth.end); layers += 1 + layers / 4) {
    for (Size rows = 1; rows <= std::min(ranks / layers, all.rows.end); ++rows) {
      Grid grid{rows, std::min(ranks / layers / rows, all.columns.end), layers};
      grid.guess = guess_cost(sector, grid, weights);
      grids.push_back(grid);
    }
  }
  std::ranges::stable_sort(grids, {}, &Grid::guess);
  grids.resize(std::min<std::size_t>(grids.size(), ranks <= 64 ? 8 : 2));
  return grids;
}

/// Cuts each brick along one axis into at most `parts` of nearly equal work.
std::vector<Brick> strips(const Sector& sector, const std::vector<Brick>& bricks, Range Brick::*axis, Size parts) {
  std::vector<Brick> all;
  for (Brick rest : bricks) {
    for (Size left = parts; left > 1 && (rest.*axis).size() > 1; --left) {
      const double goal = sector.multiply_adds(rest) / static_cast<double>(left);
      Brick strip = rest;
      const auto miss = [&](Size end) {
        (strip.*axis).end = end;
        return sector.multiply_adds(strip) - goal;
      };
      Size end = (rest.*axis).begin + 1;
      while (end + 1 < (rest.*axis).end && miss(end) + miss(end + 1) < 0) ++end;
      (strip.*axis).end = (rest.*axis).begin = end;
      all.push_back(sector.trimmed(strip));
    }
    all.push_back(sector.trimmed(rest));
  }
  std::erase_if(all, [](const Brick& brick) { return brick.empty(); });
  return all;
}

std::vector<Brick> best_bricks(const Sector& sector, Size ranks, const Weights& weights) {
  std::vector<Brick> best;
  double best_cost = INFINITY;
  for (const Grid& grid : promising_grids(sector, ranks, weights)) {
    std::vector<Brick> bricks = strips(sector, {sector.whole()}, &Brick::rows, grid.rows);
    bricks = strips(sector, strips(sector, bricks, &Brick::columns, grid.columns), &Brick::depth, grid.layers);
    double slowest = 0;
    for (const Brick& brick : bricks) slowest = std::max(slowest, cost(sector, brick, weights));
    if (slowest < best_cost) std::tie(best, best_cost) = std::pair(bricks, slowest);
  }
  return best;
}

struct Assignment {
  std::vector<std::vector<Task>> shares;
  double slowest = 0;
};

/// The costliest task first, each to the rank with least to do. One sector keeps its order, which follows that of the
/// owners of its blocks.
Assignment assign(const std::vector<Sector>& sectors, const std::vector<Task>& tasks, int ranks,
                  const Weights& weights) {
  std::vector<std::pair<double, Task>> costed;
  costed.reserve(tasks.size());
  for (const Task& task : tasks) costed.emplace_back(cost(sectors[task.sector], task.brick, weights), task);
  if (sectors.size() > 1) std::ranges::stable_sort(costed, {}, [](const auto& task) { return -task.first; });
  std::priority_queue<std::pair<double, int>, std::vector<std::pair<double, int>>, std::greater<>> loads;
  for (int rank = 0; rank < ranks; ++rank) loads.emplace(0, rank);
  Assignment assignment{std::vector<std::vector<Task>>(ranks)};
  for (const auto& [task_cost, task] : costed) {
    const auto [load, rank] = loads.top();
    loads.pop();
    loads.emplace(load + task_cost, rank);
    assignment.shares[rank].push_back(task);
    assignment.slowest = std::max(assignment.slowest, load + task_cost);
  }
  return assignment;
}

/// The tasks that a part of a mirrored sector's lower triangle stands for: a square on the diagonal, and rectangles
/// with their mirror images.
void unfold(const Task& task, std::vector<Task>& tasks) {
  const auto [rows, columns, depth] = task.brick;
  const Range square{depth.begin, std::max(depth.begin, columns.end)};
  if (!square.empty()) tasks.push_back({task.sector, {rows, square, square}});
  for (const Brick& brick : {Brick{rows, {columns.begin, std::min(columns.end, depth.begin)}, depth},
                             Brick{rows, square, {square.end, depth.end}}}) {
    if (brick.empty()) continue;
    tasks.push_back({task.sector, brick});
    tasks.push_back({task.sector, {brick.rows, brick.depth, brick.columns}});
  }
}

/// Several sectors each get their share of the ranks, or a multiple of it, whose smaller bricks even out better.
Assignment balance(const std::vector<Sector>& sectors, const std::vector<int>& chosen, int ranks,
                   const Weights& weights) {
  double total = 1;
  for (const int number : chosen) total += cost(sectors[number], sectors[number].whole(), weights);
  Assignment best{{}, INFINITY};
  for (const Size multiple : {1, 2, 3, 4, 6}) {
    std::vector<Task> tasks;
    for (const int number : chosen) {
      const Sector& sector = sectors[number];
      const double fair = static_cast<double>(multiple * ranks) * cost(sector, sector.whole(), weights) / total;
      for (const Brick& brick : best_bricks(sector, std::max<Size>(std::llround(fair), 1), weights)) {
        tasks.push_back({number, brick});
      }
    }
    Assignment assignment = assign(sectors, tasks, ranks, weights);
    if (assignment.slowest < best.slowest) best = std::move(assignment);
    if (sectors.size() <= 1 || ranks == 1 || multiple * ranks > 256) break;
  }
  return best;
}

}  // namespace

std::vector<std::vector<Task>> spread(const ProductForm& form, const Machine& machine) {
  std::vector<Sector> sectors = form.sectors;
  std::vector<int> plain;
  std::vector<int> mirrored;
  for (int number = 0; number < std::ssize(sectors); ++number) {
    (sectors[number].mirrored ? mirrored : plain).push_back(number);
    if (sectors[number].mirrored) sectors[number].keep_lower_triangle(sectors[number].depth.groups());
  }
  // The two kinds take different amounts of assembly and storage for their work, so each is balanced by itself.
  const Weights weights = weights_of(form, machine);
  std::vector<std::vector<Task>> shares = balance(sectors, plain, machine.ranks, weights).shares;
  const Assignment triangles = balance(sectors, mirrored, machine.ranks, weights);
  for (int rank = 0; rank < machine.ranks; ++rank) {
    // Low ranks get the costliest tasks of a kind, hence the reversal.
    for (const Task& task : triangles.shares[machine.ranks - 1 - rank]) unfold(task, shares[rank]);
  }
  return shares;
}

}  // namespace torcc
