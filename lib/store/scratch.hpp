#pragma once

#include <string>

#include "core/size.hpp"

namespace torcc {

struct ScratchFolder {
  Size free_bytes = 0;
  bool is_memory = false;  ///< As on tmpfs: its files count against the ceiling.
};

/// Bad input if tensors cannot be kept in the folder.
ScratchFolder inspect_scratch(const std::string& folder);

struct DiskSpeed {
  double read_rate = 0, write_rate = 0;  ///< Bytes a second, in requests of a block's size, several at a time.
  double request_seconds = 0;            ///< For one page.
};

/// Takes about a second at most, and 256 MiB of the folder's space meanwhile.
DiskSpeed measure_disk(const std::string& folder);

}  // namespace torcc
