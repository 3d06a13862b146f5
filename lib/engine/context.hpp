#pragma once

#include <functional>

#include "engine/processor.hpp"
#include "engine/profile.hpp"
#include "store/fetcher.hpp"

namespace torcc {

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

  [[nodiscard]] Fetcher fetcher(std::span<std::byte> memory) const { return {store, &replicas, memory, counters}; }
  /// One of the buffers of a Workspace::Layout.
  [[nodiscard]] std::span<std::byte> buffer(Range elements) const {
    return workspace.subspan(elements.begin * real_bytes, elements.size() * real_bytes);
  }
  /// This context, for one of the rank's threads.
  [[nodiscard]] Context of_thread(std::span<std::byte> own_workspace, Counters& own_counters) const {
    return {world, store, replicas, processor, precision, own_workspace, own_counters, should_stop};
  }
  void apply(std::span<const MoveList> lists) const {
    counters.count(lists);
    processor.apply(lists);
  }
  [[nodiscard]] bool stopping() const { return should_stop && should_stop(); }
  /// Makes all ranks' writes visible. Throws on all of them if any is stopping, or has left work undone.
  void synchronize(bool abandoned = false) const;
};

}  // namespace torcc
