#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <thread>

namespace torcc {

/// Calls `ring` from a thread of its own after every `seconds`, until it is destroyed.
class Alarm {
 public:
  Alarm(double seconds, std::function<void()> ring)
      : thread_([period = std::chrono::duration<double>(seconds), ring = std::move(ring)](const std::stop_token& end) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any sleep;
          while (!sleep.wait_for(lock, end, period, [&] { return end.stop_requested(); })) ring();
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace torcc
