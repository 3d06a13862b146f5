#pragma once

#include "comm/world.hpp"

namespace torcc {

// Both are collective. A wrong result on any rank is an Error with Status::failed on all, which says what was wrong.

/// GEMM in both precisions and all transpositions, on the rank's threads, against a plain loop.
void check_blas(const World& world);
/// Reads, writes and atomic sums in other ranks' windows: by gets and puts between nodes, and directly within one.
void check_one_sided(const World& world);

}  // namespace torcc
