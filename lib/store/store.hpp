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

/// Where blocks live: a window for each held tensor, and one that a stage's intermediates share.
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
  [[nodiscard]] Location outbox(int rank, Precision precision) const { return {outbox_.get(), rank, 0, precision}; }

 private:
  struct Home {
    std::shared_ptr<Window> window;
    const Distribution* distribution = nullptr;
    Size start = 0;  ///< Elements.
    Precision precision = Precision::fp64;
  };
  [[nodiscard]] const Home& home(const Tensor& tensor) const;

  World world_;
  Distributions distributions_;
  std::map<Tensor, Home> held_, intermediates_;
  std::shared_ptr<Window> scratch_, outbox_;
};

}  // namespace torcc
