#pragma once

#include "topology/schedule.hpp"

// What make_schedule() chooses among. docs/torus.md describes them, and names the papers whose ideas they follow.

namespace torcc {

Schedule tree_broadcast(const Torus& torus);

/// For equal sides.
Schedule necklace_allgather(const Torus& torus);
Schedule necklace_scatter(const Torus& torus);
Schedule necklace_all_to_all(const Torus& torus);

/// For any sides.
Schedule general_allgather(const Torus& torus);
Schedule general_scatter(const Torus& torus);
Schedule general_all_to_all(const Torus& torus);

/// For two sides that 4 divides.
Schedule indirect_exchange(const Torus& torus);

/// For sides of 2 and 4, which make a hypercube.
Schedule edelman_transposition(const Torus& torus);

}  // namespace torcc
