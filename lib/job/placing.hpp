#pragma once

#include <filesystem>

#include "comm/world.hpp"
#include "topology/placement.hpp"

namespace torcc {

/// Finds the world's nodes and puts them where `map` lists their hosts, or in order if the path is empty. Collective.
Placement place_ranks(const World& world, const Torus& torus, const std::filesystem::path& map, Network network = {});

}  // namespace torcc
