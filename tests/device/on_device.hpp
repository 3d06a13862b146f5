#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "device/host_device.hpp"
#include "device/open.hpp"
#include "engine/device_processor.hpp"
#include "support/world.hpp"

namespace torcc::test {

/// Runs a test on the device of host memory and, if the parameter is true, on a GPU. Without one it is skipped.
class OnDevice : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam() && std::getenv("TORCC_TEST_DEVICE") != nullptr) GTEST_SKIP() << "TORCC_TEST_DEVICE hides the GPU";
    try {
      device(least_device_bytes);
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  /// Collective.
  static std::shared_ptr<Device> device(Size bytes) {
    return GetParam() ? open_gpus(world(), bytes) : make_host_device(bytes);
  }

  static Machine machine_with(Size device_bytes) {
    Machine machine{world().size(), world().most_ranks_on_a_node()};
    machine.device = device(device_bytes);
    machine.device_bytes = machine.device->capacity();
    return machine;
  }
};

#define TORCC_ON_EACH_DEVICE(Suite)                              \
  using Suite = OnDevice;                                        \
  INSTANTIATE_TEST_SUITE_P(Host, Suite, testing::Values(false)); \
  INSTANTIATE_TEST_SUITE_P(Gpu, Suite, testing::Values(true))

}  // namespace torcc::test
