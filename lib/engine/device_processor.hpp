#pragma once

#include "comm/world.hpp"
#include "engine/processor.hpp"
#include "plan/machine.hpp"

namespace torcc {

/// Collective. Each rank's GPU, of which it takes at most `cap` bytes.
std::shared_ptr<Device> open_gpus(const World& world, std::optional<Size> cap);

/// Runs programs on the machine's device. Panels live only there; blocks stay there while they fit.
std::unique_ptr<Processor> make_device_processor(const Machine& machine, const Store& store);

}  // namespace torcc
