#pragma once

#include <filesystem>

#include "comm/world.hpp"
#include "core/log.hpp"

namespace torcc {

/// Collective. If the file calls itself a checkpoint, describes it, verifies every checksum and returns true. A damaged
/// one, or one of a newer format, is bad input.
bool inspect_checkpoint(const World& world, const Log& log, const std::filesystem::path& path);

}  // namespace torcc
