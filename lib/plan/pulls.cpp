#include "plan/pulls.hpp"

#include <utility>

namespace torcc {

Pulls::Pulls(const StagePlan& plan, Distributions& distributions, int rank)
    : distributions_(&distributions), rank_(rank), replica_bytes_(plan.replica_bytes()) {
  for (const Tensor& tensor : plan.replicated()) source_of(tensor).is_replicated = true;
}

Pulls::Source& Pulls::source_of(const Tensor& tensor) {
  Source& source = sources_[tensor];
  if (source.distribution == nullptr) source.distribution = &distributions_->of(tensor.shape());
  return source;
}

bool Pulls::has_replica(Source& source, Place place, Size elements) {
  if (!source.is_replicated) return false;
  if (const auto replica = source.replicas.find(place); replica != source.replicas.end()) {
    return std::exchange(replica->second, source.version) == source.version;
  }
  if (const Size bytes = padded(elements) * real_bytes; used_bytes_ + bytes <= replica_bytes_) {
    used_bytes_ += bytes;
    source.replicas[place] = source.version;
  }
  return false;
}

void Pulls::clear_replicas() {
  for (auto& [tensor, source] : sources_) source.replicas = {};
  used_bytes_ = 0;
}

void Pulls::add_block(Source& source, const Block& stored) {
  const Place place = &source.distribution->place(stored);
  if (place->owner == rank_) return;
  const Size elements = source.distribution->shape().volume(stored);
  if (has_replica(source, place, elements) || !source.in_burst.insert(place).second) return;
  add_bytes(place->owner, elements * real_bytes);
}

void Pulls::add_panel(const std::vector<std::vector<MatrixTerm>>& terms, const Axis& first, Range first_groups,
                      const Axis& second, Range second_groups, bool triangular) {
  // The parities of a paired product differ only in the signs of their terms.
  std::vector<std::pair<const MatrixTerm*, Source*>> parts;
  for (const MatrixTerm& term : terms[0]) parts.emplace_back(&term, &source_of(term.term.tensor));
  for (Size row = first_groups.begin; row < first_groups.end; ++row) {
    for (Size column = second_groups.begin; column < second_groups.end; ++column) {
      if (triangular && first.group(row) < second.group(column)) continue;
      for (const auto& [term, source] : parts) {
        const auto derived = source->distribution->shape().derive(term->block(first.group(row), second.group(column)));
        if (derived) add_block(*source, derived->stored);
      }
    }
  }
}

void Pulls::move_to(Burst& burst) {
  for (const auto& [owner, bytes] : bytes_by_owner_) {
    if (bytes > 0) burst.messages.push_back({owner, rank_, bytes});
  }
  bytes_by_owner_.clear();
  for (auto& [tensor, source] : sources_) {
    if (!source.in_burst.empty()) source.in_burst.clear();
  }
}

}  // namespace torcc
