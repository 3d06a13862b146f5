#include "plan/stage_plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "plan/cost.hpp"
#include "plan/disk_layout.hpp"
#include "plan/disk_traffic.hpp"

namespace torcc {
namespace {

template <class Programs, class Use>
void for_each_product(Programs& programs, const Use& use) {
  for (auto& plan : programs) {
    for (auto& product : plan.products) {
      if (product) use(*product);
    }
  }
}

/// Of a rank's GEMMs, as if no part of a task were left out.
double multiplying_seconds(const ProductPlan& product, int rank, Precision precision, const Machine& machine) {
  double seconds = 0;
  for (const PanelTask& task : product.tasks(rank)) {
    const Sector& sector = product.form().sectors[task.sector];
    if (task.brick.empty()) continue;
    const auto [rows, columns, depth] = task.brick;
    const auto m = static_cast<double>(sector.rows.size(rows)), n = static_cast<double>(sector.columns.size(columns));
    const auto k = static_cast<double>(std::min(task.step_depth, sector.depth.size(depth)));
    seconds += sector.multiply_adds(task.brick) / (m * n * k) * gemm_seconds(m, n, k, precision, machine);
  }
  return seconds;
}

using Wanted = std::vector<std::pair<PanelKey, Size>>;

/// Keeps the panels that fit `room`, and removes them from `wanted`. With `high_parts_first`, low parts get what is
/// left after all high parts.
void keep(Wanted& wanted, Size room, bool on_disk, bool mixed, bool high_parts_first, KeptPanels& kept) {
  const auto size = [&](Size bytes) { return on_disk ? whole_pages(bytes) : bytes; };
  const auto take = [&](Size bytes) { return size(bytes) <= room && (room -= size(bytes), true); };
  const Size first_width = high_parts_first ? width(Precision::fp32) : real_bytes;
  Wanted chosen;
  Wanted rest;
  for (const auto& panel : wanted) (take(panel.second * first_width) ? chosen : rest).push_back(panel);
  Size& used = on_disk ? kept.disk_bytes : kept.bytes;
  for (const auto& [key, elements] : chosen) {
    const bool is_whole = !high_parts_first || take(elements * first_width);
    const KeptPanel panel{!mixed ? Keeping::fp64 : is_whole ? Keeping::split : Keeping::fp32, used, elements, on_disk};
    kept.panels[key] = panel;
    used += size(panel.bytes());
    kept.kept_elements += elements;
  }
  wanted = std::move(rest);
}

}  // namespace

const KeptPanel* KeptPanels::serving(const PanelKey& key, Precision precision) const {
  const auto found = panels.find(key);
  if (found == panels.end() || (found->second.keeping == Keeping::fp32 && precision == Precision::fp64)) return nullptr;
  return &found->second;
}

StagePlan::StagePlan(const Stage& stage, const Machine& machine, Distributions& distributions)
    : machine_(machine),
      distributions_(distributions),
      usual_precision_(stage.mixed ? Precision::fp32 : Precision::fp64),
      own_bytes_(stage.own_bytes) {
  for (const Program& program : stage.programs) {
    ProgramPlan& plan = programs_.emplace_back(ProgramPlan{program});
    for (const Line& line : program.lines()) {
      auto& product = plan.products.emplace_back();
      if (const auto* operation = std::get_if<ProductLine>(&line.operation)) product.emplace(*operation, machine);
    }
  }
  size_blockwise_buffers(stage);
  const Residency residency(stage, machine_, distributions);
  residence_ = residency.in_memory();
  machine.disk ? plan_with_disk(residency) : plan_in_memory();
  for (std::size_t n = 0; n < programs_.size(); ++n) {
    const auto& [in_fp32, in_fp64] = residence_.intermediates[n];
    programs_[n].intermediates = in_fp64;
    programs_[n].intermediates_in_fp32 = in_fp32;
  }
  if (floor_bytes_ >= machine.bytes_per_rank) return;
  if (machine.has_nodes()) plan_replicas(stage.held);
  if (!has_tasks(machine)) return;
  threads_ = share_among_threads(programs_, machine, stage.mixed, workspace_bytes_,
                                 machine.bytes_per_rank - fixed_bytes(), kept_panels(0));
  workspace_bytes_ = threads_.workspace_bytes;
}

/// A sum or a dot needs room for one block of each term, and one more to add them in.
void StagePlan::size_blockwise_buffers(const Stage& stage) {
  const auto make_room = [&](const Tensor& tensor, Size terms) {
    const Size block = distributions_.of(tensor.shape()).largest_block();
    largest_block_ = std::max(largest_block_, block);
    const Size bytes = (terms + 1) * (machine_.disk ? with_alignment(block) : block) * real_bytes;
    least_workspace_bytes_ = std::max(least_workspace_bytes_, bytes);
  };
  // For programs outside the stage. In memory their terms mostly share the owner of their result.
  for (const Tensor& tensor : stage.held) {
    const Size alike = std::ranges::count(stage.held, tensor.shape(), &Tensor::shape);
    make_room(tensor, machine_.disk ? std::max<Size>(alike, 3) : 2);
  }
  for (const Program& program : stage.programs) {
    for (const Line& line : program.lines()) {
      if (const auto written = line.written(); written && machine_.disk) make_room(written->tensor, 0);
      if (std::holds_alternative<ProductLine>(line.operation)) continue;
      for (const Tensor& tensor : line.read()) make_room(tensor, std::ssize(line.read()));
    }
  }
}

Size StagePlan::buffer_bytes() const {
  return own_bytes_ + outbox_bytes_ + workspace_bytes_ + replica_bytes_ + staging_bytes_ + transit_bytes_ +
         (machine_.disk ? io_thread_bytes : 0);
}

/// Smaller panels would save little beside the intermediates, and make too many tasks to plan.
Size StagePlan::least_panel() const {
  const Size parts = machine_.disk ? 128 : (machine_.ranks <= 16 ? 64 : 16);
  const auto share = static_cast<std::uint64_t>(scratch_bytes() / real_bytes / parts);
  return std::clamp(static_cast<Size>(std::bit_floor(share)), smallest_panel, largest_panel({}));
}

bool StagePlan::fits_device() const {
  return machine_.device_bytes == 0 || workspace_bytes_ <= machine_.device_bytes / 2;
}

void StagePlan::cut(Size panel_limit) {
  workspace_bytes_ = least_workspace_bytes_;
  outbox_bytes_ = transit_bytes_ = 0;
  for_each_product(programs_, [&](ProductPlan& product) {
    product.cut(panel_limit);
    workspace_bytes_ = std::max(workspace_bytes_, product.workspace().total() * real_bytes);
    outbox_bytes_ = std::max(outbox_bytes_, product.outbox() * real_bytes);
    if (stores_on_disk(product)) {
      transit_bytes_ = std::max(transit_bytes_, whole_pages(product.workspace().right * real_bytes));
    }
  });
  if (!machine_.disk) return;
  const Size batch = std::max(with_alignment(largest_block_), programs_.empty() ? 0 : panel_limit / staged_batches);
  staging_bytes_ = staged_batches * whole_pages(batch * real_bytes);
}

void StagePlan::plan_in_memory() {
  const Size least = least_panel();
  cut(least);
  floor_bytes_ = fixed_bytes();
  if (floor_bytes_ >= machine_.bytes_per_rank) return;
  // Large panels are packed less often, but stored integrals repay memory better: they get most of what is spare.
  const bool keeps_panels = machine_.device_bytes == 0 && kept_panels(0).wanted_elements > 0;
  const Size for_panels = floor_bytes_ + (machine_.bytes_per_rank - floor_bytes_) / (keeps_panels ? 2 : 1);
  for (Size limit = largest_panel(machine_); limit >= least; limit /= 2) {
    cut(limit);
    if (fixed_bytes() <= for_panels && fits_device()) break;
  }
}

/// Large panels are read less often, but leave less memory to the tensors.
void StagePlan::plan_with_disk(const Residency& residency) {
  const Size least = least_panel();
  try_with_disk(residency, least, 0);
  floor_bytes_ = fixed_bytes();
  if (floor_bytes_ >= machine_.bytes_per_rank) return;
  std::pair<double, Size> best{INFINITY, -least};
  for (Size limit = largest_panel(machine_); limit >= least; limit /= 2) {
    const double seconds = try_with_disk(residency, limit, machine_.bytes_per_rank);
    if (fixed_bytes() > machine_.bytes_per_rank || !fits_device()) continue;
    best = std::min(best, {seconds, -limit});
    if (residence_.disk_seconds == 0) break;
  }
  try_with_disk(residency, -best.second, machine_.bytes_per_rank);
}

double StagePlan::try_with_disk(const Residency& residency, Size panel_limit, Size bytes) {
  const auto assemblies = [&](const PanelKey& key) { return stores_on_disk(*key.product) ? 1 / runs_of_a_stage : 1; };
  cut(panel_limit);
  const Size budget = std::max<Size>(bytes - buffer_bytes(), 0);
  const std::vector<int> sample = budget > 0 ? sample_of_ranks(machine_.ranks) : std::vector<int>();
  const double weight = 1.0 / std::max<Size>(std::ssize(sample), 1);
  std::vector<MovedByTensor> moved(programs_.size());
  double seconds = 0;
  for (const int rank : sample) {
    for (std::size_t number = 0; number < programs_.size(); ++number) {
      const Program& program = programs_[number].program;
      const auto& products = programs_[number].products;
      for (std::size_t line = 0; line < products.size(); ++line) {
        if (products[line]) seconds += weight * multiplying_seconds(*products[line], rank, usual_precision_, machine_);
        for (const auto& [tensor, more] :
             moved_by(program.lines()[line], products[line], rank, distributions_, assemblies)) {
          moved[number][tensor].add(more, weight);
          seconds += weight * move_seconds(more.read + more.written, usual_precision_, machine_);
        }
      }
    }
  }
  residence_ = residency.within(budget, moved);
  return seconds + residence_.disk_seconds;
}

/// Whether the product has a defined operand that is read from disk sooner than it is assembled.
bool StagePlan::stores_on_disk(const ProductPlan& product) const {
  if (!machine_.disk || machine_.device_bytes > 0 || !product.definition() || product.form().sectors.empty()) {
    return false;
  }
  const MatrixForm& operand = product.form().right;
  const Sector& sector = product.form().sectors[0];
  const Block block = source_blocks(operand, sector.depth.group(0), sector.columns.group(0)).at(0);
  const auto bytes = static_cast<double>(operand.tensor().shape().volume(block) * width(usual_precision_));
  return disk_seconds(bytes, 0, 0, machine_) <
         2 * product.definition()->multiply_adds(block) / gemm_flops(usual_precision_, machine_);
}

void StagePlan::plan_replicas(const std::vector<Tensor>& held) {
  std::map<Tensor, int> readers;
  for (const ProgramPlan& plan : programs_) {
    for (const Line& line : plan.program.lines()) {
      if (!std::holds_alternative<ProductLine>(line.operation)) continue;
      const std::vector<Tensor> read = line.read();
      for (const Tensor& tensor : std::set(read.begin(), read.end())) ++readers[tensor];
    }
  }
  Size wanted = 0;
  for (const Tensor& tensor : held) {
    if (readers[tensor] < 2 || on_disk(tensor)) continue;
    replicated_.push_back(tensor);
    wanted += distributions_.of(tensor.shape()).largest_part() * width(tensor.precision()) * (machine_.ranks - 1);
  }
  // Never so much that a node's memory stops falling with the number of nodes.
  replica_bytes_ = std::min({wanted, (machine_.bytes_per_rank - fixed_bytes()) / 8, fixed_bytes()});
}

KeptPanels StagePlan::kept_panels(int rank) const {
  KeptPanels kept{.transit_bytes = transit_bytes_};
  Wanted wanted;
  std::map<PanelKey, int> uses;
  std::set<const ProductPlan*> for_disk;
  for_each_product(programs_, [&](const ProductPlan& product) {
    if (!product.definition()) return;
    if (stores_on_disk(product)) for_disk.insert(&product);
    for (const PanelTask& task : product.tasks(rank)) {
      const Sector& sector = product.form().sectors[task.sector];
      for (const Brick& step : product.steps(task)) {
        const PanelKey key = product.key(task.sector, step);
        if (machine_.disk) kept.disk_order.push_back(key);
        if (++uses[key] > 1) continue;
        wanted.emplace_back(key, sector.panel_size(sector.depth, step.depth, sector.columns, step.columns));
        kept.wanted_elements += wanted.back().second;
      }
    }
  });

  // A panel that also serves as its mirror image saves twice the assembly.
  std::ranges::stable_sort(wanted, std::greater(), [&](const auto& panel) { return uses.at(panel.first); });

  // Assembling on a device beats bringing panels to it.
  const Size memory =
      machine_.device_bytes > 0 ? machine_.device_bytes / 64 * 63 : machine_.bytes_per_rank + machine_.unshared_bytes;
  // The disk may also have to take two checkpoints, each smaller than the held tensors.
  const Size disk_room =
      for_disk.empty() ? 0 : machine_.disk->bytes_per_rank - disk_bytes() - 2 * residence_.held_file_bytes;
  // Nearly all runs of a mixed stage are in fp32, so high parts come first, unless there is room for everything.
  const bool mixed = usual_precision_ == Precision::fp32;
  const bool high_parts_first = mixed && kept.wanted_elements * real_bytes > disk_room;
  keep(wanted, memory - fixed_bytes(), false, mixed, high_parts_first, kept);
  std::erase_if(wanted, [&](const auto& panel) { return !for_disk.contains(panel.first.product); });
  keep(wanted, disk_room, true, mixed, high_parts_first, kept);
  std::erase_if(kept.disk_order,
                [&](const PanelKey& key) { return !kept.panels.contains(key) || !kept.panels[key].on_disk; });
  return kept;
}

}  // namespace torcc
