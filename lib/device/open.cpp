#include "device/open.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/error.hpp"
#include "core/stopwatch.hpp"
#include "core/units.hpp"
#include "device/arithmetic.hpp"
#include "device/cuda_device.hpp"
#include "device/host_device.hpp"

namespace torcc {
namespace {

bool is_test() { return std::getenv("TORCC_TEST_DEVICE") != nullptr; }

}  // namespace

void refuse_gpu(std::string_view cause, std::string_view detail, std::string_view mend) {
  fail(Status::bad_input, "device = cuda, but {} ({}). {}, or set device = cpu", cause, detail, mend);
}

void refuse_device_memory(std::string_view work, Size needed, Size capacity) {
  // The kernels' tables come on top.
  const Size mebibytes = ceil_div(needed + Device::table_bytes(2 * needed) + device_alignment, Size{1} << 20);
  fail(Status::does_not_fit,
       "{} needs {}MiB on each rank's GPU, and has {}; allow that much with device-memory, or set device = cpu", work,
       mebibytes, format_bytes(static_cast<double>(capacity)));
}

#ifndef TORCC_CUDA
[[noreturn]] static void refuse_without_cuda() {
  refuse_gpu("this torcc was built without CUDA", "TORCC_CUDA is off", "Build it where nvcc is on the PATH");
}
std::string cuda_identity(int /*place_on_node*/) { refuse_without_cuda(); }
std::shared_ptr<Device> open_cuda_device(int /*place_on_node*/, int /*sharers*/, std::optional<Size> /*cap*/) {
  refuse_without_cuda();
}
#endif

std::string gpu_identity(int place_on_node) { return is_test() ? "" : cuda_identity(place_on_node); }

std::shared_ptr<Device> open_gpu(int place_on_node, int sharers, std::optional<Size> cap) {
  if (cap && *cap < least_device_bytes) {
    fail(Status::bad_input, "device-memory is {} bytes, but must be at least {} KiB", *cap, least_device_bytes >> 10);
  }
  return is_test() ? make_host_device(cap.value_or(Size{256} << 20)) : open_cuda_device(place_on_node, sharers, cap);
}

double gemm_rate(Device& device, Precision precision) {
  constexpr Size largest_edge = 8192;
  const Size room = device.capacity() / (3 * real_bytes);
  const Size most = std::min(largest_edge, static_cast<Size>(std::sqrt(room)) / 64 * 64);
  DeviceCache cache(device);
  const Reals first(device.memory().data(), precision);
  const auto seconds_of = [&](Size edge, int repeats) {
    const MatrixView a{first, edge};
    const MatrixView b{first + edge * edge, edge, true};
    const Stopwatch stopwatch;
    for (int n = 0; n < repeats; ++n) device.gemm({edge, edge, edge, 1, a, b, 0, {first + 2 * edge * edge, edge}});
    cache.channel().finish();
    return stopwatch.seconds() / repeats;
  };
  // Random operands, as zeros would draw less power and so run faster.
  double* drawn = Reals(first.bytes, Precision::fp64).as<double>() + 2 * most * most;
  device.launch(kernels::Draws{0, 0, drawn}, most * most);
  DeviceArithmetic(cache).apply(std::array{MoveList{{drawn, first, {{{2, 0, most * most}, {most * most, 1, 1}}}}}});
  seconds_of(64, 1);
  constexpr double long_enough = 0.1;
  double best = 0;
  for (Size edge = std::min<Size>(1024, most); edge <= most; edge *= 2) {
    seconds_of(edge, 1);
    const double seconds = seconds_of(edge, 5);
    best = std::max(best, 2 * std::pow(edge, 3) / seconds);
    if (seconds > long_enough / 4) break;
  }
  return best;
}

void draw_uniform(Device* device, std::uint64_t seed, std::uint64_t first_counter, std::span<double> numbers) {
  if (device == nullptr) {
#pragma omp parallel for if (numbers.size() > 4096)
    for (std::size_t n = 0; n < numbers.size(); ++n) numbers[n] = uniform_number(seed, first_counter + n);
    return;
  }
  Channel(*device).draw(seed, first_counter, numbers);
}

}  // namespace torcc
