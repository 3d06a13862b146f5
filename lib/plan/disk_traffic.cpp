#include "plan/disk_traffic.hpp"

#include <algorithm>

#include "plan/routes.hpp"

namespace torcc {
namespace {

double area(const Axis& first, Range first_groups, const Axis& second, Range second_groups) {
  return static_cast<double>(first.size(first_groups)) * static_cast<double>(second.size(second_groups));
}

/// Of the stored blocks that a term covers, on one rank.
double covered_elements(const Term& term, Distributions& distributions) {
  const Shape& shape = term.tensor.shape();
  auto elements = static_cast<double>(distributions.of(shape).largest_part());
  for (int mode = 0; mode < shape.order(); ++mode) {
    elements *= static_cast<double>(term.indices[mode].space.size()) / std::max<Size>(shape.space(mode).size(), 1);
  }
  return elements;
}

MovedByTensor moved_by_blocks(const Line& line, Distributions& distributions) {
  const auto* dot = std::get_if<DotLine>(&line.operation);
  const double elements = covered_elements(dot != nullptr ? dot->left : *line.written(), distributions);
  MovedByTensor moved;
  for (const Tensor& tensor : line.read()) moved[tensor].read += elements;
  if (const auto result = line.written()) {
    moved[result->tensor].read += line.accumulates ? elements : 0;
    moved[result->tensor].written += elements;
  }
  return moved;
}

/// The elements of the blocks that a task adds to.
double result_elements(const ProductForm& form, const Task& task) {
  const Sector& sector = form.sectors[task.sector];
  const Shape& shape = form.result.tensor().shape();
  std::set<Block> blocks;
  double elements = 0;
  for_each_piece(sector, task.brick.rows, task.brick.columns, [&](Size row, Size column) {
    for (const MatrixTerm& term : form.result.terms[0]) {
      const Block block = term.block(sector.rows.group(row), sector.columns.group(column));
      if (shape.is_stored(block) && blocks.insert(block).second) elements += static_cast<double>(shape.volume(block));
    }
  });
  return elements;
}

void add_operands(const ProductPlan& product, int rank, const std::function<double(const PanelKey&)>& assemblies,
                  MovedByTensor& moved) {
  const ProductForm& form = product.form();
  const auto read = [&](const MatrixForm& operand, double elements) {
    for (const MatrixTerm& term : operand.terms[0]) moved[term.term.tensor].read += elements;
  };
  const auto& definition = product.definition();
  const double factors_per_element =
      definition && !form.sectors.empty()
          ? static_cast<double>(form.right.terms[0].size()) * definition->largest_factor() / definition->largest_block()
          : 0;
  Task before = no_task;
  for (const PanelTask& task : product.tasks(rank)) {
    const Sector& sector = form.sectors[task.sector];
    for (const Brick& step : product.steps(task)) {
      const Task now{task.sector, step};
      const double right = area(sector.depth, step.depth, sector.columns, step.columns);
      if (!now.shares_panel(Role::left, before))
        read(form.left, area(sector.rows, step.rows, sector.depth, step.depth));
      if (definition) {
        const double factors = assemblies(product.key(task.sector, step)) * right * factors_per_element;
        moved[definition->left().term.tensor].read += factors;
        moved[definition->right().term.tensor].read += factors;
      } else if (!now.shares_panel(Role::right, before)) {
        read(form.right, form.triangular && step.columns.end > step.depth.begin ? right / 2 : right);
      }
      before = now;
    }
  }
}

void add_panel_reads(const ProductPlan& product, int rank, const KeptPanels& kept, Precision precision,
                     Traffic& traffic) {
  for (const PanelTask& task : product.tasks(rank)) {
    for (const Brick& step : product.steps(task)) {
      const KeptPanel* panel = kept.serving(product.key(task.sector, step), precision);
      if (panel == nullptr || !panel->on_disk) continue;
      traffic.disk_read_bytes += static_cast<double>(panel->elements * width(precision));
      ++traffic.disk_requests;
    }
  }
}

void add_tensor(const StagePlan& plan, const Spots& intermediates, Precision precision, const Tensor& tensor,
                const Moved& moved, Traffic& traffic) {
  const auto spot = intermediates.find(tensor);
  const bool is_held = spot == intermediates.end();
  if (is_held ? !plan.on_disk(tensor) : !spot->second.on_disk) return;
  const auto bytes = static_cast<double>(width(is_held ? tensor.precision() : precision));
  traffic.disk_read_bytes += moved.read * bytes;
  traffic.disk_written_bytes += moved.written * bytes;
  const Size block = plan.distributions().of(tensor.shape()).largest_block();
  traffic.disk_requests += (moved.read + moved.written) / static_cast<double>(std::max<Size>(block, 1));
}

}  // namespace

std::vector<int> sample_of_ranks(int ranks) {
  const int count = std::min(ranks, 4);
  std::vector<int> sample(count);
  for (int n = 0; n < count; ++n) sample[n] = static_cast<int>(share(ranks, count, n).begin);
  return sample;
}

MovedByTensor moved_by(const Line& line, const std::optional<ProductPlan>& product, int rank,
                       Distributions& distributions, const std::function<double(const PanelKey&)>& assemblies) {
  if (!product) return moved_by_blocks(line, distributions);
  MovedByTensor moved;
  add_operands(*product, rank, assemblies, moved);
  double visited = 0;
  for (const PanelTask& task : product->tasks(rank)) visited += result_elements(product->form(), task);
  const Term result = *line.written();
  const double fresh = line.accumulates ? 0 : covered_elements(result, distributions);
  moved[result.tensor].read += std::max(visited - fresh, 0.0);
  moved[result.tensor].written += std::max(visited, fresh);
  return moved;
}

std::vector<Traffic> disk_traffic(const StagePlan& plan, const ProgramPlan& program, Precision precision) {
  const std::vector<Line>& lines = program.program.lines();
  std::vector<Traffic> by_line(lines.size());
  if (!plan.machine().disk) return by_line;
  const std::vector<int> sample = sample_of_ranks(plan.machine().ranks);
  for (const int rank : sample) {
    const KeptPanels kept = plan.kept_panels(rank);
    const auto assemblies = [&](const PanelKey& key) { return kept.serving(key, precision) == nullptr ? 1 : 0; };
    for (std::size_t n = 0; n < lines.size(); ++n) {
      const std::optional<ProductPlan>& product = program.products[n];
      Traffic traffic;
      for (const auto& [tensor, moved] : moved_by(lines[n], product, rank, plan.distributions(), assemblies)) {
        add_tensor(plan, program.spots(precision), precision, tensor, moved, traffic);
      }
      if (product && product->definition()) add_panel_reads(*product, rank, kept, precision, traffic);
      by_line[n].add(traffic, 1.0 * plan.machine().ranks / std::ssize(sample));
    }
  }
  return by_line;
}

}  // namespace torcc
