#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace torcc {

/// Threads that sleep in reads and writes while the rank computes. They start jobs in the order given.
class IoQueue {
 public:
  /// Jobs that are waited for together.
  struct Batch {
    int unfinished = 0;
    std::exception_ptr failure;
  };

  IoQueue();
  IoQueue(const IoQueue&) = delete;
  IoQueue& operator=(const IoQueue&) = delete;
  ~IoQueue();

  void start(const std::shared_ptr<Batch>& batch, std::function<void()> job);
  /// Throws what a job of the batch threw.
  void wait(const Batch& batch);
  void wait_for_all();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable started_, finished_;
  std::deque<std::pair<std::shared_ptr<Batch>, std::function<void()>>> jobs_;
  int unfinished_ = 0;
  bool ending_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace torcc
