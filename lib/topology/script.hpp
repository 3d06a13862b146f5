#pragma once

#include <vector>

#include "core/size.hpp"
#include "topology/schedule.hpp"

namespace torcc {

/// How blocks are cut. Pieces begin at multiples of 8 bytes, so the last ones may be short or empty.
struct BlockCut {
  Size block = 0;
  int pieces = 1;

  [[nodiscard]] Size longest() const { return round_up(ceil_div(block, pieces), 8); }
  [[nodiscard]] Range bytes_of(int piece) const;
};

/// A piece in a member's memory. In the scratch area slots hold one piece, and in the buffers one block.
struct PiecePlace {
  enum class Area { out, in, scratch };
  Area area = Area::in;
  int slot = 0, piece = 0;
};

/// What one member does in a merged schedule. A collective that works in place uses only the buffer `in`.
struct Script {
  struct Transfer {
    int peer = 0;
    std::vector<PiecePlace> parts;
  };
  struct Sum {
    PiecePlace term, total;
  };
  struct Round {
    std::vector<Transfer> sends, receives;
    /// Done in this order once the transfers have ended.
    std::vector<Sum> sums;
  };

  int pieces = 1;
  std::vector<Round> rounds;
};

Script script_of(const Schedule& rounds, int member);

/// The most slots of scratch that any member's script uses.
Size scratch_slots(const Schedule& rounds);

}  // namespace torcc
