#include "store/scratch.hpp"

#include <filesystem>
#include <numeric>

#include "core/buffer.hpp"
#include "core/error.hpp"
#include "core/stopwatch.hpp"
#include "plan/disk_layout.hpp"
#include "store/direct_file.hpp"
#include "store/io_queue.hpp"

namespace torcc {
namespace {

[[noreturn]] void refuse(const std::string& folder, const std::system_error& error) {
  fail(Status::bad_input, "scratch {} cannot hold tensors ({}); name a writable folder on a disk", folder,
       error.what());
}

/// Calls `step` with 0, 1 and so on, until `most` or for a third of a second. Returns how often, and the mean time.
template <class Step>
std::pair<Size, double> time_steps(Size most, const Step& step) {
  const Stopwatch watch;
  Size steps = 0;
  while (steps < most && watch.seconds() < 0.3) step(steps++);
  return {steps, watch.seconds() / static_cast<double>(steps)};
}

DiskSpeed measure(const DirectFile& file) {
  constexpr Size request_bytes = Size{1} << 19, round_bytes = 16 * request_bytes, most_rounds = 32;
  file.resize(most_rounds * round_bytes);
  const Buffer memory(round_bytes);
  std::iota(memory.as<Size>(), memory.as<Size>() + round_bytes / sizeof(Size), 0);  // Zeros might not be stored.
  IoQueue queue;
  const auto round_of = [&](auto transfer) {
    return [&, transfer](Size round) {
      const auto batch = std::make_shared<IoQueue::Batch>();
      for (Size start = 0; start < round_bytes; start += request_bytes) {
        const std::span piece(memory.data() + start, request_bytes);
        queue.start(batch, [=, &file] { transfer(file.descriptor(), round * round_bytes + start, piece); });
      }
      queue.wait(*batch);
    };
  };
  const auto [rounds, writing] = time_steps(most_rounds, round_of(write_direct));
  const double reading = time_steps(rounds, round_of(read_direct)).second;
  const auto read_page = [&](Size n) {
    read_direct(file.descriptor(), n * request_bytes, {memory.data(), page_bytes});
  };
  return {round_bytes / reading, round_bytes / writing,
          time_steps(rounds * round_bytes / request_bytes, read_page).second};
}

}  // namespace

ScratchFolder inspect_scratch(const std::string& folder) {
  try {
    const DirectFile trial(folder);
    return {static_cast<Size>(std::filesystem::space(folder).available), is_in_memory(folder)};
  } catch (const std::system_error& error) {
    refuse(folder, error);
  }
}

DiskSpeed measure_disk(const std::string& folder) {
  try {
    return measure(DirectFile(folder));
  } catch (const std::system_error& error) {
    refuse(folder, error);
  }
}

}  // namespace torcc
