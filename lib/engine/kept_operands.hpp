#pragma once

#include <set>

#include "engine/packing.hpp"

namespace torcc {

/// This rank's stored panels of defined operands, ready for GEMM. Each is assembled when it is first used, so the
/// tensors behind a definition must not change after that in a stage.
class KeptOperands {
 public:
  KeptOperands() = default;
  explicit KeptOperands(KeptPanels plan) : plan_(std::move(plan)), memory_(plan_.bytes) {}

  /// The panel with the layout and precision of `spare`: from the store, or else made in `spare`'s memory, which must
  /// be large enough for fp64.
  Panel get(const PanelKey& key, const Panel& spare, Assembler& assembler);

 private:
  KeptPanels plan_;
  Buffer memory_;
  std::set<PanelKey> filled_;
};

}  // namespace torcc
