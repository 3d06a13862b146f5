#include "store/replicas.hpp"

#include <algorithm>

namespace torcc {

Replicas::Copy Replicas::claim(const Tensor& tensor, const Block& block, Precision precision) {
  if (std::ranges::count(tensors_, tensor) == 0) return {};
  const auto [entry, is_new] = copies_[tensor].try_emplace(block);
  Copy& copy = entry->second;
  const Size bytes = padded(tensor.shape().volume(block)) * width(precision);
  if (is_new && used_ + bytes <= memory_.bytes()) {
    copy.data = {memory_.data() + used_, precision};
    used_ += bytes;
  }
  return {copy.data, std::exchange(copy.is_stale, false)};
}

void Replicas::mark_stale(const Tensor& tensor) {
  if (const auto found = copies_.find(tensor); found != copies_.end()) {
    for (auto& [block, copy] : found->second) copy.is_stale = true;
  }
}

void Replicas::clear() {
  copies_.clear();
  used_ = 0;
}

void Replicas::mark_all_stale() {
  for (const Tensor& tensor : tensors_) mark_stale(tensor);
}

}  // namespace torcc
