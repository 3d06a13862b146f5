#include <algorithm>
#include <cmath>

#include "core/units.hpp"
#include "job/job_planner.hpp"

namespace torcc {

std::optional<int> least_count(const std::function<Size(int)>& need, int count, Size known_need, Size ceiling,
                               int most) {
  int too_few = 0;
  std::optional<int> enough;
  double slope = 1.0 * known_need * count;  // Of need = base + slope / count.
  for (int trial = 0;; ++trial) {
    (known_need <= ceiling ? enough.emplace() : too_few) = count;
    if (enough == too_few + 1 || too_few >= most) return enough;
    const double base = known_need - slope / count;
    double guess = slope > 0 && base < ceiling ? std::ceil(slope / (ceiling - base)) : 4.0 * count;
    if (enough && (trial > 5 || slope <= 0)) guess = (too_few + *enough) / 2.0;
    const auto next =
        static_cast<int>(std::clamp<double>(guess, too_few + 1, enough ? *enough - 1 : std::min(most, 16 * count)));
    const Size next_need = need(next);
    slope = (next_need - known_need) / (1.0 / next - 1.0 / count);
    const bool base_is_too_much = next_need - slope / next > ceiling && next_need > 0.8 * known_need;
    if (!enough && next_need > ceiling && next >= 2 * count && base_is_too_much) return std::nullopt;
    std::tie(count, known_need) = std::pair(next, next_need);
  }
}

std::optional<int> JobPlanner::fewest_nodes(const JobPlan& plan, const Spaces& spaces) const {
  if (machine_.bytes_per_rank == 0) return std::nullopt;
  return least_count([&](int nodes) { return floor_on(nodes, plan, spaces); }, resources_.nodes, plan.floor_bytes(),
                     node_bytes(machine_.bytes_per_rank), most_ranks / resources_.ranks_per_node);
}

std::string JobPlanner::lack_of_disk(const JobPlan& plan) const {
  const auto on_a_node = [&](Size bytes) { return format_bytes(bytes * resources_.ranks_per_node); };
  return fmt::format(
      "the tensors need {} of disk a node, but scratch = {} has room for {}{}; set scratch to a larger disk",
      on_a_node(plan.disk_bytes()), resources_.scratch.folder.string(), on_a_node(plan.machine.disk->bytes_per_rank),
      resources_.scratch.is_memory ? ", as it lies in memory" : "");
}

void JobPlanner::refuse(const JobPlan& plan, std::optional<int> fewest_nodes) const {
  const PlannedStage worst = std::ranges::max(plan.stages, {}, &PlannedStage::floor_bytes);
  std::string elsewhere = resources_.ranks_per_node > 1 ? ", or run fewer ranks with more threads" : "";
  elsewhere =
      fewest_nodes ? fmt::format(", or run on {} such nodes", *fewest_nodes) : elsewhere + "; more nodes would not do";
  if (plan.machine.disk && plan.disk_bytes() > plan.machine.disk->bytes_per_rank) {
    throw Error(Status::does_not_fit, lack_of_disk(plan));
  }
  if (worst.floor_bytes <= resources_.memory) {
    fail(Status::does_not_fit,
         "the {} stage needs {} of shared memory on a node, but /dev/shm has {} free; enlarge it (docker run "
         "--shm-size), or run one rank with several threads on each node",
         worst.name, format_bytes(worst.floor_bytes - node_bytes(0)),
         format_bytes(resources_.shared_memory.value_or(0)));
  }
  fail(Status::does_not_fit,
       "the {} stage needs at least {}MiB of memory a node, but the ceiling is {} (from {}); allow that "
       "much{}{}",
       worst.name, ceil_div(worst.floor_bytes, Size{1} << 20), format_bytes(resources_.memory),
       resources_.memory_source, elsewhere, plan.why_not_on_disk.empty() ? "" : ". " + plan.why_not_on_disk);
}

}  // namespace torcc
