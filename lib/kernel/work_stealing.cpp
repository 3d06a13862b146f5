#include "kernel/work_stealing.hpp"

#include <omp.h>

#include <algorithm>
#include <climits>
#include <exception>

#include "core/error.hpp"

namespace torcc {

std::optional<Size> WorkQueues::Queue::take(bool from_front) {
  for (Remaining seen = remaining.load(); seen.begin < seen.end;) {
    const Remaining rest = from_front ? Remaining{seen.begin + 1, seen.end} : Remaining{seen.begin, seen.end - 1};
    if (remaining.compare_exchange_weak(seen, rest)) return from_front ? seen.begin : rest.end;
  }
  return std::nullopt;
}

int WorkQueues::Queue::size() const {
  const Remaining seen = remaining.load();
  return seen.end - seen.begin;
}

WorkQueues::WorkQueues(std::span<const Range> queues) : queues_(queues.size()) {
  for (std::size_t n = 0; n < queues.size(); ++n) {
    TORCC_ASSERT(queues[n].end <= INT32_MAX);
    queues_[n].remaining = {static_cast<std::int32_t>(queues[n].begin), static_cast<std::int32_t>(queues[n].end)};
  }
}

std::optional<Size> WorkQueues::take(int worker) {
  std::optional<Size> task = queues_[worker].take(true);
  while (!task) {
    // Of equal queues the next one, whose memory is likely to be nearest.
    Queue* longest = nullptr;
    int most = 0;
    for (std::size_t distance = 1; distance < queues_.size(); ++distance) {
      Queue& queue = queues_[(worker + distance) % queues_.size()];
      if (const int size = queue.size(); size > most) std::tie(longest, most) = std::pair(&queue, size);
    }
    if (longest == nullptr) break;
    task = longest->take(false);
  }
  return task;
}

std::vector<Range> even_queues(Size count, int workers) {
  std::vector<Range> queues(workers);
  for (int worker = 0; worker < workers; ++worker) queues[worker] = share(count, workers, worker);
  return queues;
}

bool run_tasks(std::span<const Range> queues, const std::function<bool(int, Size)>& body) {
  if (std::ranges::all_of(queues, &Range::empty)) return true;
  WorkQueues work(queues);
  std::atomic<bool> going = true;
  std::exception_ptr failure;
#pragma omp parallel num_threads(queues.size())
  try {
    const int worker = omp_get_thread_num();
    for (std::optional<Size> task; going && (task = work.take(worker));) {
      if (!body(worker, *task)) going = false;
    }
  } catch (...) {
    going = false;
#pragma omp critical
    failure = std::current_exception();
  }
  if (failure) std::rethrow_exception(failure);
  return going;
}

double finishing_time(std::span<const Range> queues, std::span<const double> seconds) {
  WorkQueues work(queues);
  std::vector<double> clocks(queues.size());
  while (true) {
    const auto first_free = std::ranges::min_element(clocks);
    const std::optional<Size> task = work.take(static_cast<int>(first_free - clocks.begin()));
    if (!task) return std::ranges::max(clocks);
    *first_free += seconds[*task];
  }
}

void first_touch(std::span<std::byte> memory, int threads) {
  constexpr Size page = 4096;
#pragma omp parallel for schedule(static) num_threads(threads)
  for (Size offset = 0; offset < std::ssize(memory); offset += page) {
    // A write that keeps what is there. Reading first would fault twice.
    std::byte zero{};
    std::atomic_ref(memory[offset]).compare_exchange_strong(zero, std::byte{});
  }
}

}  // namespace torcc
