#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/size.hpp"

namespace torcc {

/// Numbered tasks, in one queue for each worker. A worker takes its own from the front. When it has none left, it
/// steals from the back of the longest queue, which is the task that its owner would have come to last.
class WorkQueues {
 public:
  explicit WorkQueues(std::span<const Range> queues);
  /// Nothing once all are taken. Workers may call it at the same time.
  std::optional<Size> take(int worker);

 private:
  struct Remaining {
    std::int32_t begin, end;
  };
  struct alignas(64) Queue {
    std::atomic<Remaining> remaining;
    std::optional<Size> take(bool from_front);
    [[nodiscard]] int size() const;
  };
  std::vector<Queue> queues_;
};

/// Equal runs of the tasks from 0 to `count`.
std::vector<Range> even_queues(Size count, int workers);

/// Runs the tasks on one thread for each queue, where gemm and apply stay on that thread. If `body` returns false or
/// throws, no more are started, and this does the same.
bool run_tasks(std::span<const Range> queues, const std::function<bool(int worker, Size task)>& body);

/// When the last task would end, if each took the given time.
double finishing_time(std::span<const Range> queues, std::span<const double> seconds);

/// Each thread touches its share of the pages, which puts new ones in the memory nearest to it. Nothing changes.
void first_touch(std::span<std::byte> memory, int threads);

}  // namespace torcc
