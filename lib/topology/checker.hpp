#pragma once

#include <optional>
#include <string>

#include "topology/schedule.hpp"

namespace torcc {

/// Plays a schedule on every node and link, knowing nothing of how it was made. Gives the first rule that it breaks:
/// a link or port used twice, a piece sent by a node that lacks it, or a wrong result.
std::optional<std::string> fault_in(const Schedule& schedule);

/// The least time in which a collective can be done by storing and forwarding, in units of one block on one link.
/// Blocks may be cut, but not those of a broadcast.
double lower_bound(Collective collective, const Torus& torus);

}  // namespace torcc
