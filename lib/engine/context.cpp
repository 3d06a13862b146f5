#include "engine/context.hpp"

#include "core/stopwatch.hpp"

namespace torcc {

void Context::synchronize(bool abandoned) const {
  processor.publish();
  const Stopwatch waiting;
  const bool stopped = store.synchronize(abandoned || stopping());
  counters.waiting_seconds += waiting.seconds();
  if (stopped) fail(Status::stopped, "stopped within an iteration");
}

}  // namespace torcc
