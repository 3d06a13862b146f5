#pragma once

#include "comm/world.hpp"
#include "core/log.hpp"
#include "job/request.hpp"

namespace torcc {

/// Collective. `torcc calibrate`: tests the libraries, measures the machine and writes the calibration file.
void calibrate(const World& world, const Log& log, const Request& request);

}  // namespace torcc
