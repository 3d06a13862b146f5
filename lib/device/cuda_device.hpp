#pragma once

#include <memory>
#include <optional>

#include "device/device.hpp"

namespace torcc {

// Only in a build with CUDA. See gpu_identity and open_gpu.

std::string cuda_identity(int place_on_node);
std::shared_ptr<Device> open_cuda_device(int place_on_node, int sharers, std::optional<Size> cap);

}  // namespace torcc
