#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <utility>

namespace torcc {

/// The job's log. Every rank may call it; only a log made with a stream writes, a flushed line a call.
class Log {
 public:
  explicit Log(std::FILE* stream = nullptr) : stream_(stream) {}

  template <class... Args>
  void operator()(fmt::format_string<Args...> line, Args&&... args) const {
    if (stream_ == nullptr) return;
    std::fputs((fmt::format(line, std::forward<Args>(args)...) + '\n').c_str(), stream_);
    std::fflush(stream_);
  }

 private:
  std::FILE* stream_;
};

}  // namespace torcc
