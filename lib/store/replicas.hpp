#pragma once

#include "store/store.hpp"

namespace torcc {

/// Copies of other nodes' blocks, so that a tensor that many lines read crosses the network once each time it
/// changes. A block keeps its place for the stage; once the memory is full, others are not copied.
class Replicas {
 public:
  Replicas() = default;
  Replicas(std::vector<Tensor> tensors, Size bytes) : tensors_(std::move(tensors)), memory_(bytes) {}

  struct Copy {
    Reals data;  ///< Null if this block is not copied.
    bool is_stale = true;
  };
  /// A stale copy counts as fresh from now on: the caller must start its get, with `requests`.
  Copy claim(const Tensor& tensor, const Block& block, Precision precision);
  [[nodiscard]] Requests& requests() { return requests_; }

  void mark_stale(const Tensor& tensor);
  void mark_all_stale();
  /// Gives up all places. No copy may be in use.
  void clear();

 private:
  std::vector<Tensor> tensors_;
  Buffer memory_;
  Size used_ = 0;
  std::map<Tensor, std::map<Block, Copy>> copies_;
  Requests requests_;
};

}  // namespace torcc
