#pragma once

#include "io/foreign.hpp"
#include "io/line_reader.hpp"

namespace torcc {

/// Whether a text that has not been read yet begins as an FCIDUMP does.
bool is_fcidump(const LineReader& lines);

/// Reads any dialect and factorizes its integrals, within `memory` bytes.
ForeignHamiltonian read_fcidump(LineReader& lines, Size memory);

}  // namespace torcc
