#pragma once

#include <string>
#include <vector>

#include "core/error.hpp"

namespace torcc {

/// The whole program: starts MPI, does what the command line asks, reports any failure, and ends MPI.
Status execute(const std::vector<std::string>& arguments);

}  // namespace torcc
