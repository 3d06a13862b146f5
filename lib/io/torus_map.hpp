#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "topology/torus.hpp"

namespace torcc {

/// The position in the torus of each node, given by the name of its host, from a file of hosts and coordinates.
/// docs/torus.md has the format. Any fault is bad input.
std::vector<int> read_torus_map(const std::filesystem::path& path, const Torus& torus,
                                const std::vector<std::string>& host_of_node);

}  // namespace torcc
