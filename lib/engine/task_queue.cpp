#include "engine/task_queue.hpp"

#include <algorithm>

#include "plan/triple_slots.hpp"

namespace torcc {
namespace {

std::vector<Range> merged(std::vector<Range> ranges) {
  std::erase_if(ranges, [](const Range& range) { return range.empty(); });
  std::ranges::sort(ranges, {}, &Range::begin);
  std::vector<Range> fewer;
  for (const Range& range : ranges) {
    if (fewer.empty() || fewer.back().end != range.begin) fewer.push_back(range);
    fewer.back().end = range.end;
  }
  return fewer;
}

}  // namespace

TaskQueue::TaskQueue(const World& world) : world_(world), counters_(world, 2 * sizeof(Size)) {}

Size TaskQueue::fetch_and_add(Counter counter, Size increment) const {
  return counters_.fetch_and_add(0, counter * Size{sizeof(Size)}, increment);
}

Size TaskQueue::settled(Counter counter) const {
  Window::synchronize(world_);
  Size value = world_.is_root() ? fetch_and_add(counter, 0) : 0;
  world_.broadcast_value(value);
  return value;
}

void TaskQueue::fill(const std::vector<Range>& tasks) {
  claims_before_ = settled(claims);
  mine_ = {};
  ranges_ = triple::claimable_ranges(tasks, world_.size());
}

Range TaskQueue::claim() {
  if (mine_.empty()) {
    const Size next = fetch_and_add(claims, 1) - claims_before_;
    if (next < std::ssize(ranges_)) mine_ = ranges_[next];
  }
  return mine_;
}

std::vector<Range> TaskQueue::unfinished() {
  const Size claimed = std::min(settled(claims) - claims_before_, std::ssize(ranges_));
  halts_before_ = settled(halts);
  std::vector<Range> ranges = world_.gather(std::vector{mine_});
  ranges.insert(ranges.end(), ranges_.begin() + claimed, ranges_.end());
  return merged(std::move(ranges));
}

void TaskQueue::halt() { static_cast<void>(fetch_and_add(halts, 1)); }

bool TaskQueue::is_halted() const { return fetch_and_add(halts, 0) != halts_before_; }

}  // namespace torcc
