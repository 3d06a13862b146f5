#pragma once

#include <map>
#include <memory>

#include "comm/window.hpp"
#include "plan/stage_plan.hpp"

namespace torcc {

/// Numbers in some rank's part of a window.
struct Location {
  const Window* window = nullptr;
  int rank = 0;
  Size offset = 0;  ///< Bytes.
  Precision precision = Precision::fp64;

  /// Null if they are on another node.
  [[nodiscard]] Reals address() const;
  Location operator+(Size elements) const { return {window, rank, offset + elements * width(precision), precision}; }
};

/// Where blocks live. A large held tensor has a window of its own, so that it can be freed alone; the small ones that
/// a stage adds share one; its intermediates and outboxes share another.
class Store {
 public:
  explicit Store(const World& world) : world_(world), distributions_(world.size()) {}

  [[nodiscard]] Distributions& distributions() { return distributions_; }
  /// Collective. Frees before it allocates, so that two stages never add up.
  void enter(const Stage& stage, const StagePlan& plan);
  /// Lays a program's intermediates in the scratch window, in place of the last program's.
  void place_intermediates(const ProgramPlan& plan, Precision precision);

  [[nodiscard]] const Distribution& distribution(const Tensor& tensor) const { return *home(tensor).distribution; }
  [[nodiscard]] Location locate(const Tensor& tensor, const Block& stored) const;
  [[nodiscard]] Location outbox(int rank, Precision precision) const {
    return {scratch_.get(), rank, outbox_start_, precision};
  }

 private:
  struct Home {
    std::shared_ptr<Window> window;
    const Distribution* distribution = nullptr;
    Size start = 0;  ///< Bytes.
    Precision precision = Precision::fp64;
  };
  void allocate_together(const std::vector<Tensor>& tensors);
  [[nodiscard]] Size bytes_of(const Tensor& tensor);
  [[nodiscard]] const Home& home(const Tensor& tensor) const;

  World world_;
  Distributions distributions_;
  std::map<Tensor, Home> held_, intermediates_;
  std::shared_ptr<Window> scratch_;
  Size outbox_start_ = 0;
};

}  // namespace torcc
