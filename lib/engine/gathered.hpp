#pragma once

#include "store/store.hpp"

namespace torcc {

/// This node's copy of the tensors that a stage gathers. Its ranks each hold a part of it.
class Gathered {
 public:
  Gathered() = default;
  /// Collective, as is destruction.
  Gathered(const World& world, const Machine& machine, Store& store, const std::vector<Tensor>& tensors);

  /// A block in the copy, if there is one, or else in the store.
  [[nodiscard]] Location locate(const Store& store, const Tensor& tensor, const Block& stored) const;

 private:
  std::unique_ptr<Window> window_;
  std::vector<Location> parts_;  ///< By the rank that owns them.
  std::map<Tensor, Size> starts_;
};

}  // namespace torcc
