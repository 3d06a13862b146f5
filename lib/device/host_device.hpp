#pragma once

#include <memory>

#include "device/device.hpp"

namespace torcc {

/// A device for tests, made of host memory. It is as unkind as a GPU may be: work is put off until someone waits for
/// it, the streams overtake each other wherever nothing holds them back, and memory of no use is filled with NaNs.
std::shared_ptr<Device> make_host_device(Size bytes);

}  // namespace torcc
