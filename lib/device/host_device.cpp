#include "device/host_device.hpp"

#include <cstring>
#include <deque>
#include <functional>
#include <random>

#include "core/buffer.hpp"
#include "core/error.hpp"

namespace torcc {
namespace {

void fill_with_nans(std::span<std::byte> memory) { std::memset(memory.data(), 0xff, memory.size()); }

/// A GPU stops at a number that is not.
bool is_aligned(const std::byte* place, Size bytes) { return reinterpret_cast<std::uintptr_t>(place) % bytes == 0; }

class HostDevice final : public Device {
 public:
  explicit HostDevice(Size bytes) : all_(bytes), pinned_(2 * table_bytes(bytes)) {
    describe("host memory, for tests", {all_.data(), static_cast<std::size_t>(bytes)}, pinned_.data());
  }

  void upload(Stream stream, const std::byte* pinned, std::byte* to, Size bytes) override {
    TORCC_ASSERT(holds(pinned_, pinned, bytes) && holds(all_, to, bytes));
    add(stream, [=] { std::memcpy(to, pinned, bytes); });
  }

  void download(Stream stream, const std::byte* from, std::byte* pinned, Size bytes) override {
    TORCC_ASSERT(holds(pinned_, pinned, bytes) && holds(all_, from, bytes));
    add(stream, [=] { std::memcpy(pinned, from, bytes); });
  }

  void launch(const kernels::Kernel& kernel, Size threads) override {
    add(Stream::compute, [=, this] { std::visit([&](const auto& body) { run(body, threads); }, kernel); });
  }

  void gemm(const Gemm& product) override {
    add(Stream::compute, [this, p = product]() mutable {
      if (p.batch == 0) multiply(p);
      for (int n = 0; n < p.batch; ++n) {
        p.a.data.bytes = p.origins[n];
        p.b.data.bytes = p.origins[p.batch + n];
        p.c.data.bytes = p.origins[2 * p.batch + n];
        // cuBLAS cannot see the table, and counts on this.
        for (const MatrixView& matrix : {p.a, p.b, p.c}) TORCC_ASSERT(is_aligned(matrix.data.bytes, 16));
        multiply(p);
      }
    });
  }

  void discard(std::span<std::byte> memory) override {
    add(Stream::compute, [=] { fill_with_nans(memory); });
  }

  Ticket mark(Stream stream) override { return queue(stream).done + std::ssize(queue(stream).work); }

  void hold(Stream stream, Ticket ticket) override {
    queue(stream).work.push_back({[] {}, ticket});
  }

  void wait(Stream stream, Ticket ticket) override {
    // Either stream may be the one that is ahead.
    if (coin_() % 2 == 0) run_while_free(other(stream));
    run_until(stream, ticket);
  }

 private:
  struct Work {
    std::function<void()> run;
    Ticket after = 0;  ///< Of the other stream.
  };
  struct Queue {
    std::deque<Work> work;
    Ticket done = 0;
  };

  static bool holds(const Buffer& buffer, const std::byte* first, Size bytes = 1) {
    return first >= buffer.data() && first + bytes <= buffer.data() + buffer.bytes();
  }

  Queue& queue(Stream stream) { return queues_[static_cast<int>(stream)]; }
  void add(Stream stream, std::function<void()> work) { queue(stream).work.push_back({std::move(work)}); }

  void run_until(Stream stream, Ticket ticket) {
    for (Queue& mine = queue(stream); mine.done < ticket; ++mine.done, mine.work.pop_front()) {
      run_until(other(stream), mine.work.front().after);
      mine.work.front().run();
    }
  }

  void run_while_free(Stream stream) {
    const Queue& mine = queue(stream);
    while (!mine.work.empty() && mine.work.front().after <= queue(other(stream)).done) run_until(stream, mine.done + 1);
  }

  /// Backwards, so that nothing comes to rely on the order of the threads.
  template <class Body>
  void run(const Body& body, Size threads) const {
    if constexpr (std::is_base_of_v<kernels::Walks, Body>) {
      for (const kernels::Walk& walk : std::span(body.walks, body.count)) {
        TORCC_ASSERT(holds(all_, walk.to) && (walk.from == nullptr || holds(all_, walk.from)));
        TORCC_ASSERT(is_aligned(walk.to, walk.to_fp32 ? 4 : 8) && is_aligned(walk.from, walk.from_fp32 ? 4 : 8));
      }
    }
    for (Size thread = threads - 1; thread >= 0; --thread) body(thread);
  }

  void multiply(const Gemm& p) const {
    TORCC_ASSERT(p.m > 0 && p.n > 0 && p.k > 0 && !p.c.transposed);
    TORCC_ASSERT(holds(all_, p.a.data.bytes) && holds(all_, p.b.data.bytes) && holds(all_, p.c.data.bytes));
    // What cuBLAS demands of leading dimensions.
    TORCC_ASSERT(p.a.stride >= (p.a.transposed ? p.m : p.k) && p.b.stride >= (p.b.transposed ? p.k : p.n));
    TORCC_ASSERT(p.c.stride >= p.n);
    torcc::gemm(p.m, p.n, p.k, p.alpha, p.a, p.b, p.beta, p.c);
  }

  Buffer all_, pinned_;
  std::array<Queue, 2> queues_;
  std::minstd_rand coin_;
};

}  // namespace

std::shared_ptr<Device> make_host_device(Size bytes) { return std::make_shared<HostDevice>(bytes); }

}  // namespace torcc
