#include <algorithm>
#include <cmath>

#include "comm/window.hpp"
#include "core/stopwatch.hpp"
#include "job/measure.hpp"
#include "kernel/gemm.hpp"

namespace torcc {
namespace {

constexpr Size window_bytes = Size{8} << 20, block_bytes = Size{256} << 10, small_bytes = 1024;

/// Every rank gets from one on another node.
class Getter {
 public:
  explicit Getter(const World& world) : window_(world, window_bytes), peer_(world.rank()) {
    std::fill_n(window_.address(world.rank()), window_bytes, std::byte{1});
    Window::synchronize(world);
    peer_ = (peer_ + world.most_ranks_on_a_node()) % world.size();
    while (window_.address(peer_) != nullptr) peer_ = (peer_ + 1) % world.size();
  }

  void start(Size messages, Size bytes) {
    for (Size n = 0; n < messages; ++n) {
      window_.get(peer_, n * bytes, {into_.data() + n * bytes, static_cast<std::size_t>(bytes)}, requests_);
    }
  }
  void wait() { requests_.wait(); }
  void get(Size messages, Size bytes) {
    start(messages, bytes);
    wait();
  }

 private:
  Window window_;
  Buffer into_{window_bytes};
  int peer_;
  Requests requests_;
};

class Arithmetic {
 public:
  void run(Size times = 1) {
    for (Size n = 0; n < times; ++n) gemm(side, side, side, 1, view(factor_), view(factor_), 0, view(product_));
  }

 private:
  static constexpr Size side = 256;
  Matrix factor_{side, side}, product_{side, side};
};

/// The root gets, while all the others compute.
double answer_seconds(const World& world, Getter& getter) {
  constexpr double duration = 0.1;
  Arithmetic arithmetic;
  double gets = 0;
  world.barrier();
  const Stopwatch watch;
  while (watch.seconds() < (world.is_root() ? duration : 1.1 * duration)) {
    world.is_root() ? getter.get(1, block_bytes) : arithmetic.run();
    ++gets;
  }
  // One get after another waits for the whole time between answers; one at a random moment waits half of it.
  return world.max(world.is_root() ? watch.seconds() / gets / 2 : 0);
}

void measure_transfers(const World& world, Calibration& calibration) {
  Getter getter(world);
  constexpr Size small_messages = 256, blocks = window_bytes / block_bytes;
  const double each_message = typical_seconds(world, [&] { getter.get(small_messages, small_bytes); }) / small_messages;
  calibration.set(&Rates::message_seconds, each_message);
  calibration.set(&Rates::link_latency, typical_seconds(world, [&] { getter.get(1, 8); }) / 2);
  const double alone = typical_seconds(world, [&] { getter.get(blocks, block_bytes); });
  calibration.set(&Rates::link_bytes_per_second, 1.0 * window_bytes * world.most_ranks_on_a_node() / alone);
  calibration.set(&Rates::answer_seconds, answer_seconds(world, getter));

  Arithmetic arithmetic;
  const auto times = static_cast<Size>(std::ceil(2 * alone / typical_seconds(world, [&] { arithmetic.run(); })));
  const double apart = alone + typical_seconds(world, [&] { arithmetic.run(times); });
  const double together = typical_seconds(world, [&] {
    getter.start(blocks, block_bytes);
    arithmetic.run(times);
    getter.wait();
  });
  calibration.set(&Rates::network_overlap, (apart - together) / alone);
}

}  // namespace

void measure_network(const World& world, Calibration& calibration) {
  if (world.size() == 1) return;
  if (world.nodes() > 1) measure_transfers(world, calibration);
  const Window window(world, 1);
  const double seconds = typical_seconds(world, [&] { Window::synchronize(world); });
  const double on_links = std::log2(world.nodes()) * calibration.rates.link_latency;
  calibration.set(&Rates::barrier_seconds, (seconds - on_links) / std::log2(world.size()));
}

}  // namespace torcc
