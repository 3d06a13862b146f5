#include "plan/stage_plan.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "core/error.hpp"

namespace torcc {
namespace {

constexpr Size smallest_panel = Size{1} << 14, largest_panel = Size{1} << 22;

struct Lifetime {
  Tensor tensor;
  Range lines, elements;
};

bool overlap(Range one, Range other) { return one.begin < other.end && other.begin < one.end; }

std::vector<Lifetime> lifetimes_of(const Program& program, const std::set<Tensor>& held) {
  std::vector<Lifetime> lifetimes;
  for (Size number = 0; number < std::ssize(program.lines()); ++number) {
    const Line& line = program.lines()[number];
    const auto use = [&](const Tensor& tensor, bool may_be_first) {
      if (held.contains(tensor)) return;
      const auto known = std::ranges::find(lifetimes, tensor, &Lifetime::tensor);
      TORCC_ASSERT(known != lifetimes.end() || may_be_first);
      (known != lifetimes.end() ? *known : lifetimes.emplace_back(Lifetime{tensor, single(number)})).lines.end =
          number + 1;
    };
    for (const Tensor& tensor : line.read()) use(tensor, false);
    if (const auto written = line.written()) use(written->tensor, !line.accumulates);
  }
  return lifetimes;
}

/// The largest first, each at the lowest offset that is free while it lives. Returns the elements needed.
Size place_intermediates(ProgramPlan& plan, const std::set<Tensor>& held, Distributions& distributions) {
  std::vector<Lifetime> lifetimes = lifetimes_of(plan.program, held);
  for (Lifetime& life : lifetimes) life.elements = {0, distributions.of(life.tensor.shape()).largest_part()};
  std::ranges::stable_sort(lifetimes, {}, [](const Lifetime& life) { return -life.elements.size(); });
  Size end = 0;
  for (auto life = lifetimes.begin(); life != lifetimes.end(); ++life) {
    const auto collides = [&](const Lifetime& placed) {
      return overlap(placed.lines, life->lines) && overlap(placed.elements, life->elements);
    };
    for (auto other = lifetimes.begin(); (other = std::find_if(lifetimes.begin(), life, collides)) != life;) {
      life->elements = {other->elements.end, other->elements.end + life->elements.size()};
    }
    plan.intermediates[life->tensor] = life->elements.begin;
    end = std::max(end, life->elements.end);
  }
  return end;
}

/// A sum or a dot needs room for one block of each term, and one more to add them in.
Size blockwise_bytes(const std::vector<Tensor>& tensors, Distributions& distributions) {
  Size block = 0;
  for (const Tensor& tensor : tensors) block = std::max(block, distributions.of(tensor.shape()).largest_block());
  return (std::ssize(tensors) + 1) * block * real_bytes;
}

}  // namespace

StagePlan::StagePlan(const Stage& stage, const Machine& machine, Distributions& distributions)
    : machine_(machine), mixed_(stage.mixed), held_bytes_(stage.own_bytes) {
  const std::set<Tensor> held(stage.held.begin(), stage.held.end());
  for (const Tensor& tensor : held) {
    held_bytes_ += distributions.of(tensor.shape()).largest_part() * width(tensor.precision());
    // For programs outside the stage, whose terms mostly share the owner of their result.
    least_workspace_bytes_ = std::max(least_workspace_bytes_, blockwise_bytes({tensor, tensor}, distributions));
  }
  for (const Program& program : stage.programs) {
    ProgramPlan& plan = programs_.emplace_back(ProgramPlan{program});
    scratch_bytes_ = std::max(scratch_bytes_, place_intermediates(plan, held, distributions) * real_bytes);
    for (const Line& line : program.lines()) {
      auto& product = plan.products.emplace_back();
      if (const auto* operation = std::get_if<ProductLine>(&line.operation)) {
        product.emplace(*operation, machine);
      } else {
        least_workspace_bytes_ = std::max(least_workspace_bytes_, blockwise_bytes(line.read(), distributions));
      }
    }
  }

  // Smaller panels would save little beside the intermediates, and make too many tasks to plan.
  const auto share_of_scratch = std::bit_floor(static_cast<std::uint64_t>(scratch_bytes_ / real_bytes / 16));
  const Size least_panel = std::clamp(static_cast<Size>(share_of_scratch), smallest_panel, largest_panel);
  cut(least_panel);
  floor_bytes_ = fixed_bytes();
  if (floor_bytes_ >= machine.bytes_per_rank) return;
  // Large panels are packed less often, but stored integrals repay memory better: they get most of what is spare.
  const bool keeps_panels = kept_panels(0).wanted_elements > 0;
  const Size for_panels = floor_bytes_ + (machine.bytes_per_rank - floor_bytes_) / (keeps_panels ? 2 : 1);
  for (Size limit = largest_panel; limit >= least_panel; limit /= 2) {
    cut(limit);
    if (fixed_bytes() <= for_panels) break;
  }
  if (machine.has_nodes()) plan_replicas(stage.held, distributions);
}

void StagePlan::plan_replicas(const std::vector<Tensor>& held, Distributions& distributions) {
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
    if (readers[tensor] < 2) continue;
    replicated_.push_back(tensor);
    wanted += distributions.of(tensor.shape()).largest_part() * width(tensor.precision()) * (machine_.ranks - 1);
  }
  // Never so much that a node's memory stops falling with the number of nodes.
  replica_bytes_ = std::min({wanted, (machine_.bytes_per_rank - fixed_bytes()) / 8, fixed_bytes()});
}

void StagePlan::cut(Size panel_limit) {
  workspace_bytes_ = least_workspace_bytes_;
  outbox_bytes_ = 0;
  for (ProgramPlan& plan : programs_) {
    for (auto& product : plan.products) {
      if (!product) continue;
      product->cut(panel_limit);
      workspace_bytes_ = std::max(workspace_bytes_, product->workspace().total() * real_bytes);
      outbox_bytes_ = std::max(outbox_bytes_, product->outbox() * real_bytes);
    }
  }
}

KeptPanels StagePlan::kept_panels(int rank) const {
  std::vector<std::pair<PanelKey, Size>> wanted;
  std::set<PanelKey> seen;
  for (const ProgramPlan& plan : programs_) {
    for (const auto& product : plan.products) {
      if (!product || !product->definition()) continue;
      for (const PanelTask& task : product->tasks(rank)) {
        const Sector& sector = product->form().sectors[task.sector];
        for (const Brick& step : product->steps(task)) {
          const PanelKey key = product->key(task.sector, step);
          if (!seen.insert(key).second) continue;
          wanted.emplace_back(key, sector.panel_size(sector.depth, step.depth, sector.columns, step.columns));
        }
      }
    }
  }

  // Nearly all runs of a mixed stage are in fp32, so high parts come before any low part.
  KeptPanels kept;
  Size spare = machine_.bytes_per_rank + machine_.unshared_bytes - fixed_bytes();
  const auto take = [&](Size bytes) { return bytes <= spare && (spare -= bytes, true); };
  const Size first_width = width(mixed_ ? Precision::fp32 : Precision::fp64);
  for (const auto& panel : wanted) kept.wanted_elements += panel.second;
  std::erase_if(wanted, [&](const auto& panel) { return !take(panel.second * first_width); });
  for (const auto& [key, elements] : wanted) {
    const Keeping keeping = !mixed_ ? Keeping::fp64 : take(elements * first_width) ? Keeping::split : Keeping::fp32;
    kept.panels[key] = {keeping, kept.bytes};
    kept.bytes += elements * (keeping == Keeping::fp32 ? first_width : real_bytes);
    kept.kept_elements += elements;
  }
  return kept;
}

}  // namespace torcc
