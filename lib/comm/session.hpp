#pragma once

#include <atomic>
#include <thread>

namespace torcc {

/// Starts and ends MPI. On several nodes it runs a thread that answers other ranks' gets, which MPI would
/// otherwise leave waiting until this rank's next call.
class MpiSession {
 public:
  MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession();

 private:
  std::atomic<bool> ending_ = false;
  std::thread progress_;
};

}  // namespace torcc
