#include "store/io_queue.hpp"

namespace torcc {

IoQueue::IoQueue() {
  constexpr int requests_in_flight = 4;
  for (int n = 0; n < requests_in_flight; ++n) threads_.emplace_back([this] { work(); });
}

IoQueue::~IoQueue() {
  wait_for_all();
  {
    const std::scoped_lock lock(mutex_);
    ending_ = true;
  }
  started_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void IoQueue::start(const std::shared_ptr<Batch>& batch, std::function<void()> job) {
  {
    const std::scoped_lock lock(mutex_);
    ++batch->unfinished;
    ++unfinished_;
    jobs_.emplace_back(batch, std::move(job));
  }
  started_.notify_one();
}

void IoQueue::wait(const Batch& batch) {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [&] { return batch.unfinished == 0; });
  if (batch.failure) std::rethrow_exception(batch.failure);
}

void IoQueue::wait_for_all() {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [&] { return unfinished_ == 0; });
}

void IoQueue::work() {
  std::unique_lock lock(mutex_);
  while (started_.wait(lock, [&] { return ending_ || !jobs_.empty(); }), !ending_) {
    const auto [batch, job] = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    std::exception_ptr failure;
    try {
      job();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure) batch->failure = failure;
    --unfinished_;
    if (--batch->unfinished == 0) finished_.notify_all();
  }
}

}  // namespace torcc
