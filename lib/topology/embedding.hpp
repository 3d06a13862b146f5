#pragma once

#include <vector>

#include "topology/torus.hpp"

namespace torcc {

/// A torus with one point for each guest, and the guest at each point.
struct Embedding {
  Torus grid;
  std::vector<int> guest_at;
};

/// Arranges guests, which lie at `positions` of a machine, as a torus of short rings whose neighbours are few hops
/// apart. Guests that fill the machine get its own shape.
Embedding embed(const Torus& machine, const std::vector<int>& positions);

}  // namespace torcc
