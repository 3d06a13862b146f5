#pragma once

#include <set>

#include "engine/packing.hpp"

namespace torcc {

/// This rank's stored panels of defined operands, ready for GEMM. Each is assembled when it is first used, so the
/// tensors behind a definition must not change after that in a stage.
class KeptOperands {
 public:
  KeptOperands() = default;
  KeptOperands(KeptPanels plan, Processor& processor)
      : plan_(std::move(plan)), processor_(&processor), buffer_(plan_.bytes), memory_(processor.kept_memory(buffer_)) {}

  /// The panel with the layout and precision of `spare`: from the store, or else made in `spare`'s memory, which must
  /// be large enough for fp64.
  Panel get(const PanelKey& key, const Panel& spare, Assembler& assembler);

 private:
  KeptPanels plan_;
  Processor* processor_ = nullptr;
  Buffer buffer_;
  std::byte* memory_ = nullptr;
  std::set<PanelKey> filled_;
};

}  // namespace torcc
