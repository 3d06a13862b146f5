#pragma once

#include <mutex>
#include <set>

#include "engine/packing.hpp"

namespace torcc {

/// This rank's stored panels of defined operands, ready for GEMM. Each is assembled when it is first used, so the
/// tensors behind a definition must not change after that in a stage. Panels on disk are read one ahead, in the order
/// in which the plan uses them.
class KeptOperands {
 public:
  KeptOperands() = default;
  /// Collective if the store has a disk, and so is its end.
  KeptOperands(KeptPanels plan, Processor& processor, const Store& store);

  /// The panel with the layout and precision of `spare`: from the store, or else made in `spare`'s memory, which must
  /// be large enough for fp64.
  Panel get(const PanelKey& key, const Panel& spare, Assembler& assembler);
  /// Whether `get` would now assemble the panel to store it. Of those in memory, threads may get different panels at
  /// once, and the same one once this is false.
  [[nodiscard]] bool is_due(const PanelKey& key, Precision wanted);

 private:
  /// Whether the caller is the first to want the panel, and so must fill it.
  bool claim(const PanelKey& key);
  /// With its numbers at `memory`. The result is there too, or in `spare`.
  Panel use(Keeping keeping, std::byte* memory, bool is_new, const Panel& spare, Assembler& assembler);
  Panel use_from_disk(const PanelKey& key, bool is_new, const Panel& spare, Assembler& assembler);
  void start_reading(const PanelKey& key, Precision wanted);
  void read_ahead_of(const PanelKey& key, Precision wanted);

  KeptPanels plan_;
  Processor* processor_ = nullptr;
  Buffer buffer_;
  std::byte* memory_ = nullptr;
  std::set<PanelKey> filled_;
  std::unique_ptr<std::mutex> filling_ = std::make_unique<std::mutex>();

  DiskStore* disk_ = nullptr;
  int rank_ = 0;
  Buffer in_transit_;
  std::shared_ptr<ScratchFile> file_;
  DiskStore::Transfers transfers_;
  std::optional<std::pair<PanelKey, Precision>> requested_;  ///< What is in transit from the disk.
  std::size_t turn_ = 0;                                     ///< In the plan's order of use.
};

}  // namespace torcc
