#include "plan/residency.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "plan/axis.hpp"
#include "plan/cost.hpp"
#include "plan/disk_layout.hpp"

namespace torcc {
namespace {

constexpr std::array precisions{Precision::fp32, Precision::fp64};

bool overlap(Range one, Range other) { return one.begin < other.end && other.begin < one.end; }

}  // namespace

Residency::Residency(const Stage& stage, const Machine& machine, Distributions& distributions)
    : machine_(machine), usual_(stage.mixed ? Precision::fp32 : Precision::fp64) {
  const auto item_of = [&](const Tensor& tensor, Size line) {
    const Distribution& distribution = distributions.of(tensor.shape());
    Item item{tensor, distribution.largest_part(), {}, single(line)};
    for (const Precision precision : precisions) {
      if (machine.disk) item.file_bytes[int(precision)] = file_bytes(distribution, precision, machine.ranks);
    }
    return item;
  };
  const std::set<Tensor> held(stage.held.begin(), stage.held.end());
  for (const Tensor& tensor : held) held_.push_back(item_of(tensor, 0));
  if (!stage.programs.empty()) idle_ = held;
  for (const Program& program : stage.programs) {
    Items& items = intermediates_.emplace_back();
    for (Size number = 0; number < std::ssize(program.lines()); ++number) {
      const Line& line = program.lines()[number];
      for (const Tensor& tensor : line.tensors()) {
        idle_.erase(tensor);
        if (held.contains(tensor)) continue;
        const auto known = std::ranges::find(items, tensor, &Item::tensor);
        TORCC_ASSERT(known != items.end() || (!line.accumulates && std::ranges::count(line.read(), tensor) == 0));
        (known != items.end() ? *known : items.emplace_back(item_of(tensor, number))).lines.end = number + 1;
      }
    }
  }
}

/// The largest first, each at the lowest offset that is free while it lives.
Size Residency::lay_out(const Items& items, Precision precision, bool on_disk, Spots& spots) {
  std::vector<std::pair<const Item*, Range>> places;
  for (const Item& item : items) {
    places.emplace_back(&item, Range{0, on_disk ? item.file_bytes[int(precision)] : item.elements * width(precision)});
  }
  std::ranges::stable_sort(places, {}, [](const auto& place) { return -place.second.size(); });
  Size end = 0;
  for (auto place = places.begin(); place != places.end(); ++place) {
    Range& bytes = place->second;
    const auto collides = [&](const auto& placed) {
      return overlap(placed.first->lines, place->first->lines) && overlap(placed.second, bytes);
    };
    for (auto other = places.begin(); (other = std::find_if(places.begin(), place, collides)) != place;) {
      bytes = {other->second.end, other->second.end + bytes.size()};
    }
    spots[place->first->tensor] = {on_disk, bytes.begin};
    end = std::max(end, bytes.end);
  }
  return end;
}

Residence Residency::in_memory() const {
  Residence residence;
  for (const Item& item : held_) residence.held_bytes += item.elements * width(item.tensor.precision());
  for (const Items& items : intermediates_) {
    auto& spots = residence.intermediates.emplace_back();
    for (const Precision precision : precisions) {
      residence.scratch_bytes =
          std::max(residence.scratch_bytes, lay_out(items, precision, false, spots[int(precision)]));
    }
  }
  return residence;
}

double Residency::seconds(const Tensor& tensor, Precision precision, const MovedByTensor& moved) const {
  const auto found = moved.find(tensor);
  if (found == moved.end()) return 0;
  const auto bytes = static_cast<double>(width(precision));
  return disk_seconds(found->second.read * bytes, found->second.written * bytes, 0, machine_);
}

/// Of equals, the smallest first.
Residency::Items Residency::by_merit(Items items, const MovedByTensor& moved) const {
  std::ranges::stable_sort(items, {}, [&](const Item& item) {
    return std::pair(-seconds(item.tensor, usual_, moved) / static_cast<double>(item.elements + 1), item.elements);
  });
  return items;
}

void Residency::place_held(Size budget, const std::vector<MovedByTensor>& moved, Residence& residence) const {
  MovedByTensor all;
  for (const MovedByTensor& of_program : moved) {
    for (const auto& [tensor, more] : of_program) all[tensor].add(more);
  }
  for (const Item& item : by_merit(held_, all)) {
    const Precision precision = item.tensor.precision();
    const Size bytes = item.elements * width(precision);
    if (bytes == 0 || (!idle_.contains(item.tensor) && residence.held_bytes + bytes <= budget)) {
      residence.held_bytes += bytes;
    } else {
      residence.held_on_disk.insert(item.tensor);
      residence.held_file_bytes += item.file_bytes[int(precision)];
      residence.disk_seconds += seconds(item.tensor, precision, all);
    }
  }
}

Residence Residency::with_scratch(Size budget, Size scratch, const std::vector<MovedByTensor>& moved) const {
  constexpr double share_of_other_runs = 0.1;
  Residence residence;
  place_held(budget - scratch, moved, residence);
  for (std::size_t program = 0; program < intermediates_.size(); ++program) {
    auto& by_precision = residence.intermediates.emplace_back();
    for (const Precision precision : precisions) {
      Spots& spots = by_precision[int(precision)];
      Items near;
      Items far;
      for (const Item& item : by_merit(intermediates_[program], moved[program])) {
        near.push_back(item);
        if (lay_out(near, precision, false, spots) <= budget - residence.held_bytes) continue;
        near.pop_back();
        far.push_back(item);
        residence.disk_seconds +=
            (precision == usual_ ? 1 : share_of_other_runs) * seconds(item.tensor, precision, moved[program]);
      }
      residence.scratch_bytes = std::max(residence.scratch_bytes, lay_out(near, precision, false, spots));
      residence.scratch_file_bytes = std::max(residence.scratch_file_bytes, lay_out(far, precision, true, spots));
    }
  }
  return residence;
}

/// Intermediates share their memory, so it is worth more than any one of them shows: each size that holds the best
/// few of a program is tried.
Residence Residency::within(Size budget, const std::vector<MovedByTensor>& moved) const {
  std::set<Size> sizes{0};
  for (std::size_t program = 0; program < intermediates_.size(); ++program) {
    Items best;
    Spots spots;
    for (const Item& item : by_merit(intermediates_[program], moved[program])) {
      best.push_back(item);
      for (const Precision precision : precisions) sizes.insert(lay_out(best, precision, false, spots));
    }
  }
  Residence best{.disk_seconds = INFINITY};
  for (auto size = sizes.begin(); size != sizes.upper_bound(budget); ++size) {
    Residence trial = with_scratch(budget, *size, moved);
    if (trial.disk_seconds < best.disk_seconds) best = std::move(trial);
  }
  return best;
}

}  // namespace torcc
