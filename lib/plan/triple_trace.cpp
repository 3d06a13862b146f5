#include "plan/triple_trace.hpp"

#include <utility>

namespace torcc::triple {
namespace {

/// Calls `visit` with each cell that has work, and the number of its tasks that are among `tasks`.
template <class Visit>
void for_each_cell(const Form& form, Range tasks, const Visit& visit) {
  while (!tasks.empty()) {
    const Cell cell = form.grid().cell_of(tasks.begin);
    if (form.task_flops(cell) > 0) visit(cell, std::min(cell.tasks.end, tasks.end) - tasks.begin);
    tasks.begin = cell.tasks.end;
  }
}

double box_flops(const Term& term, Binding binding) {
  if (term.tensor.definition() == nullptr) return 0;
  double flops = 2;
  for (const Index& index : term.indices) flops *= static_cast<double>(binding.at(index.letter).range.size());
  const auto [left, right] = factors(term);
  const Index& summed = left.indices[0];
  Size depth = 0;
  for (const Stretch& stretch : stretches(summed.space, summed.space.range())) {
    binding[summed.letter] = stretch;
    if (!vanishes(left, binding) && !vanishes(right, binding)) depth += stretch.range.size();
  }
  return flops * static_cast<double>(depth);
}

}  // namespace

double product_flops(const Form& form, Range tasks) {
  double flops = 0;
  for_each_cell(form, tasks, [&](const Cell& cell, Size count) { flops += form.task_flops(cell) * count; });
  return flops;
}

CacheTrace::CacheTrace(const Form& form, const Buffers& buffers)
    : form_(form), slots_(form, buffers, [this](const PanelSlots::Placed& panel, const auto& source) {
        if (!source) flops_ += panel_flops(panel.name);
      }) {}

double CacheTrace::assembly_flops(Range tasks) {
  for_each_cell(form_, tasks, [&](const Cell& cell, Size) { slots_.fetch(form_.panels(cell)); });
  return std::exchange(flops_, 0);
}

double CacheTrace::panel_flops(const PanelName& name) {
  const auto [entry, is_new] =
      known_.try_emplace({form_.kind_of(name), form_.outer_size(name, 0) * form_.outer_size(name, 1)});
  double& flops = entry->second;
  if (is_new) form_.for_each_box(name, [&](const PanelBox& box) { flops += box_flops(box.term, box.binding); });
  return flops;
}

}  // namespace torcc::triple
