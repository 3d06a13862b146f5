#pragma once

#include <map>

#include "plan/product_plan.hpp"
#include "plan/residency.hpp"
#include "plan/thread_choice.hpp"

namespace torcc {

struct ProgramPlan {
  Program program;
  /// By line; nothing for a sum or a dot.
  std::vector<std::optional<ProductPlan>> products;
  Spots intermediates, intermediates_in_fp32;

  [[nodiscard]] const Spots& spots(Precision precision) const {
    return precision == Precision::fp32 ? intermediates_in_fp32 : intermediates;
  }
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
  Size elements = 0;
  bool on_disk = false;

  [[nodiscard]] Size bytes() const { return elements * (keeping == Keeping::fp32 ? real_bytes / 2 : real_bytes); }
};

/// The panels that one rank keeps.
struct KeptPanels {
  std::map<PanelKey, KeptPanel> panels;
  Size bytes = 0;  ///< In memory: the device's, if there is one.
  Size disk_bytes = 0;
  Size wanted_elements = 0, kept_elements = 0;
  /// Each use of a panel on disk, and the buffer that they pass through, which is the same on all ranks.
  std::vector<PanelKey> disk_order;
  Size transit_bytes = 0;

  /// Null if a run in that precision assembles the panel.
  [[nodiscard]] const KeptPanel* serving(const PanelKey& key, Precision precision) const;
};

/// Everything that an engine allocates and does in a stage. It is the same on all ranks, and needs no data.
class StagePlan {
 public:
  /// It refers to `distributions`.
  StagePlan(const Stage& stage, const Machine& machine, Distributions& distributions);
  StagePlan(const StagePlan&) = delete;
  StagePlan& operator=(const StagePlan&) = delete;

  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] Distributions& distributions() const { return distributions_; }
  [[nodiscard]] const std::vector<ProgramPlan>& programs() const { return programs_; }
  /// As many as the memory that is left allows, and then the disk, where reading beats assembling.
  [[nodiscard]] KeptPanels kept_panels(int rank) const;

  /// The held tensors of which a rank may keep other nodes' blocks.
  [[nodiscard]] const std::vector<Tensor>& replicated() const { return replicated_; }
  [[nodiscard]] const ThreadChoices& threads() const { return threads_; }
  [[nodiscard]] bool on_disk(const Tensor& held) const { return residence_.held_on_disk.contains(held); }

  // Bytes of memory on each rank.
  [[nodiscard]] Size replica_bytes() const { return replica_bytes_; }
  [[nodiscard]] Size scratch_bytes() const { return residence_.scratch_bytes; }
  [[nodiscard]] Size outbox_bytes() const { return outbox_bytes_; }
  [[nodiscard]] Size workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] Size largest_block_bytes() const { return largest_block_ * real_bytes; }
  [[nodiscard]] Size staging_bytes() const { return staging_bytes_; }
  /// All but the kept panels.
  [[nodiscard]] Size fixed_bytes() const {
    return buffer_bytes() + residence_.held_bytes + scratch_bytes() + threads_.other_bytes;
  }
  /// With a disk, all tensors are there at the floor.
  [[nodiscard]] Size floor_bytes() const { return floor_bytes_; }

  // Bytes of disk on each rank.
  [[nodiscard]] Size scratch_file_bytes() const { return residence_.scratch_file_bytes; }
  /// All but the kept panels. The stage fits only if the disk has as much.
  [[nodiscard]] Size disk_bytes() const { return residence_.held_file_bytes + scratch_file_bytes(); }

 private:
  [[nodiscard]] Size buffer_bytes() const;
  [[nodiscard]] Size least_panel() const;
  [[nodiscard]] bool fits_device() const;
  [[nodiscard]] bool stores_on_disk(const ProductPlan& product) const;
  void size_blockwise_buffers(const Stage& stage);
  void cut(Size panel_limit);
  void plan_in_memory();
  void plan_with_disk(const Residency& residency);
  /// Cuts, and fills the memory that is left. Returns the time that depends on these choices.
  double try_with_disk(const Residency& residency, Size panel_limit, Size bytes);
  void plan_replicas(const std::vector<Tensor>& held);

  Machine machine_;
  Distributions& distributions_;
  Precision usual_precision_;
  std::vector<ProgramPlan> programs_;
  Residence residence_;
  ThreadChoices threads_;
  Size own_bytes_, outbox_bytes_ = 0, workspace_bytes_ = 0, staging_bytes_ = 0, transit_bytes_ = 0;
  std::vector<Tensor> replicated_;
  Size replica_bytes_ = 0, least_workspace_bytes_ = 0, largest_block_ = 0, floor_bytes_ = 0;
};

}  // namespace torcc
