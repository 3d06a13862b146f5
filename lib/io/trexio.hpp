#pragma once

#include <filesystem>

#include "io/foreign.hpp"

namespace torcc {

/// Reads a TREXIO HDF5 file with four-index integrals or Cholesky vectors, within `memory` bytes.
ForeignHamiltonian read_trexio(const std::filesystem::path& path, Size memory);

}  // namespace torcc
