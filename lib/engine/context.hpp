#pragma once

#include <functional>

#include "engine/processor.hpp"
#include "store/fetcher.hpp"

namespace torcc {

/// What this rank has spent.
struct Counters {
  double flops = 0, remote_bytes = 0, waiting_seconds = 0;
};

/// What the lines of a running program share.
struct Context {
  const World& world;
  const Store& store;
  Replicas& replicas;
  Processor& processor;
  Precision precision;
  std::span<std::byte> workspace;
  Counters& counters;
  /// Empty if the program cannot be interrupted.
  std::function<bool()> should_stop;

  [[nodiscard]] Fetcher fetcher(std::span<std::byte> buffer) const {
    return {store, &replicas, buffer, counters.remote_bytes};
  }
  [[nodiscard]] bool stopping() const { return should_stop && should_stop(); }
  /// Makes all ranks' writes visible. Throws on all of them if any is stopping, or has left work undone.
  void synchronize(bool abandoned = false) const;
};

}  // namespace torcc
