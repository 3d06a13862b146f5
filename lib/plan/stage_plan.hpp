#pragma once

#include <map>

#include "plan/distribution.hpp"
#include "plan/product_plan.hpp"

namespace torcc {

struct ProgramPlan {
  Program program;
  /// By line; nothing for a sum or a dot.
  std::vector<std::optional<ProductPlan>> products;
  /// Where each intermediate starts in a rank's scratch, in elements. Those that never live together overlap.
  std::map<Tensor, Size> intermediates;
};

/// How a panel of a defined operand is kept between runs.
enum class Keeping {
  fp32,   ///< Assembled again for an fp64 run.
  split,  ///< As fp32 high parts, ready for an fp32 run, and then low parts.
  fp64,
};

struct KeptPanel {
  Keeping keeping = Keeping::fp64;
  Size offset = 0;  ///< Bytes.
};

/// The panels that one rank keeps.
struct KeptPanels {
  std::map<PanelKey, KeptPanel> panels;
  Size bytes = 0;
  Size wanted_elements = 0, kept_elements = 0;
};

/// Everything that an engine allocates and does in a stage. It is the same on all ranks, and needs no data.
class StagePlan {
 public:
  StagePlan(const Stage& stage, const Machine& machine, Distributions& distributions);
  StagePlan(const StagePlan&) = delete;
  StagePlan& operator=(const StagePlan&) = delete;

  [[nodiscard]] const std::vector<ProgramPlan>& programs() const { return programs_; }
  /// As many as the memory that is left allows.
  [[nodiscard]] KeptPanels kept_panels(int rank) const;

  /// The held tensors of which a rank may keep other nodes' blocks.
  [[nodiscard]] const std::vector<Tensor>& replicated() const { return replicated_; }

  // Bytes on each rank.
  [[nodiscard]] Size replica_bytes() const { return replica_bytes_; }
  [[nodiscard]] Size scratch_bytes() const { return scratch_bytes_; }
  [[nodiscard]] Size outbox_bytes() const { return outbox_bytes_; }
  [[nodiscard]] Size workspace_bytes() const { return workspace_bytes_; }
  /// All but the kept panels.
  [[nodiscard]] Size fixed_bytes() const {
    return held_bytes_ + scratch_bytes_ + outbox_bytes_ + workspace_bytes_ + replica_bytes_;
  }
  [[nodiscard]] Size floor_bytes() const { return floor_bytes_; }

 private:
  void cut(Size panel_limit);
  void plan_replicas(const std::vector<Tensor>& held, Distributions& distributions);

  Machine machine_;
  bool mixed_;
  std::vector<ProgramPlan> programs_;
  Size held_bytes_ = 0, scratch_bytes_ = 0, outbox_bytes_ = 0, workspace_bytes_ = 0;
  std::vector<Tensor> replicated_;
  Size replica_bytes_ = 0, least_workspace_bytes_ = 0, floor_bytes_ = 0;
};

}  // namespace torcc
