#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/precision.hpp"

namespace torcc {

class Device;

/// What a rank with a GPU needs of the host's memory: pinned buffers, CUDA and cuBLAS.
inline constexpr Size device_host_bytes = Size{768} << 20;
inline constexpr Size least_device_bytes = Size{256} << 10;

// The GPUs that a rank can see are dealt out in turn to the ranks of its node. These throw an Error on this rank alone.
// If TORCC_TEST_DEVICE is set, each rank has a device of host memory instead.

/// Equal for the ranks of a node that get the same GPU. Empty for a device of host memory.
std::string gpu_identity(int place_on_node);
/// It takes its part of a GPU that so many ranks share, or `cap` bytes if that is less.
std::shared_ptr<Device> open_gpu(int place_on_node, int sharers, std::optional<Size> cap);

[[noreturn]] void refuse_gpu(std::string_view cause, std::string_view detail, std::string_view mend);

/// The least capacity for programs with this workspace. A move needs two blocks at once, and the first may lie in the
/// middle of the free memory.
constexpr Size least_capacity(Size workspace_bytes, Size block_bytes) {
  return workspace_bytes + 3 * block_bytes + least_device_bytes / 4;
}

/// Throws the Error for work that needs more of a device than it has.
[[noreturn]] void refuse_device_memory(std::string_view work, Size needed, Size capacity);

/// Measures the best rate of large products, in operations a second. Nothing else may be using the device.
double gemm_rate(Device& device, Precision precision);

/// numbers[n] = uniform_number(seed, first_counter + n): on the device if there is one, else on the rank's threads.
void draw_uniform(Device* device, std::uint64_t seed, std::uint64_t first_counter, std::span<double> numbers);

}  // namespace torcc
