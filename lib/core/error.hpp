#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace torcc {

/// How a job ends. The values are the exit statuses.
enum class Status { finished = 0, failed = 1, bad_input = 2, not_converged = 3, does_not_fit = 4, stopped = 75 };

/// An expected failure, with a message for the user. It must reach every rank: throw it on all of them alike, or
/// inside World::agree. Any other exception aborts the job.
class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

template <class... Args>
[[noreturn]] void fail(Status status, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(status, fmt::format(message, std::forward<Args>(args)...));
}

[[noreturn]] void assertion_failed(const char* condition, const char* file, int line);

}  // namespace torcc

/// Guards torcc's own logic, in Release too. Throws std::logic_error.
#define TORCC_ASSERT(condition) ((condition) ? void(0) : ::torcc::assertion_failed(#condition, __FILE__, __LINE__))
