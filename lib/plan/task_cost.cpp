#include "plan/task_cost.hpp"

#include <cmath>

#include "plan/cost.hpp"

namespace torcc {
namespace {

struct Costs {
  const ProductPlan& product;
  Precision precision;
  const Machine& machine;

  [[nodiscard]] double moving(double elements, double pieces) const {
    return move_seconds(elements, precision, machine) + pieces * machine.rates.piece_seconds +
           (machine.threads > 1 ? machine.rates.team_seconds : 0);
  }
  [[nodiscard]] double panel(const Sector& sector, Size terms, const Axis& first, Range down, const Axis& second,
                             Range across) const {
    return moving(terms * sector.panel_size(first, down, second, across),
                  terms * down.size() * across.size() * std::ssize(sector.parities));
  }
  [[nodiscard]] double assembly(const Sector& sector, const Brick& step) const {
    const auto blocks = source_blocks(product.form().right, sector.depth.group(step.depth.begin),
                                      sector.columns.group(step.columns.begin));
    const double depth =
        product.definition()->multiply_adds(blocks[0]) / product.form().right.tensor().shape().volume(blocks[0]);
    const double pieces = step.depth.size() * step.columns.size();
    const double edge = std::sqrt(sector.depth.size(step.depth) * sector.columns.size(step.columns) / pieces);
    return 2 * pieces *
           (gemm_seconds(edge, edge, depth, precision, machine) + moving(2 * edge * depth, 20) +
            moving(2 * edge * edge, 4));
  }
};

}  // namespace

std::vector<double> task_seconds(const ProductPlan& product, Precision precision, const Machine& machine,
                                 double assembled_share) {
  const Costs costs{product, precision, machine};
  const ProductForm& form = product.form();
  std::vector<double> all;
  Task before{-1};
  for (const PanelTask& task : product.tasks(0)) {
    const Sector& sector = form.sectors[task.sector];
    const Size terms =
        std::max<Size>(std::ssize(form.result.terms[0]) / (sector.parities[0] == Parity::none ? 2 : 4), 1);
    double seconds = costs.panel(sector, terms, sector.rows, task.brick.rows, sector.columns, task.brick.columns);
    for (const Brick& step : product.steps(task)) {
      const bool same_depth = before.sector == task.sector && before.brick.depth == step.depth;
      if (!same_depth || before.brick.rows != step.rows)
        seconds +=
            costs.panel(sector, std::ssize(form.left.terms[0]), sector.rows, step.rows, sector.depth, step.depth);
      if (product.definition())
        seconds += assembled_share * costs.assembly(sector, step);
      else if (!same_depth || before.brick.columns != step.columns)
        seconds += costs.panel(sector, std::ssize(form.right.terms[0]), sector.depth, step.depth, sector.columns,
                               step.columns);
      for (const auto& [rows, columns, depth] : sector.dense_bricks(step)) {
        for (const Parity parity : sector.parities)
          seconds += gemm_seconds(sector.rows.size(rows, parity), sector.columns.size(columns, parity),
                                  sector.depth.size(depth, parity), precision, machine);
      }
      before = {task.sector, step};
    }
    all.push_back(seconds);
  }
  return all;
}

}  // namespace torcc
