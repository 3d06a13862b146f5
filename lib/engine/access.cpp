#include "engine/access.hpp"

#include <algorithm>
#include <cmath>

#include "kernel/move.hpp"
#include "store/fetcher.hpp"

namespace torcc {
namespace {

std::vector<Block> blocks_meeting(const Shape& shape, const Box& box) {
  TORCC_ASSERT(std::ssize(box) == shape.order());
  if (volume(box) == 0) return {};
  std::vector<Space> spaces;
  for (int mode = 0; mode < shape.order(); ++mode) {
    const Space& space = shape.space(mode);
    TORCC_ASSERT(space.range().begin <= box[mode].begin && box[mode].end <= space.range().end);
    int first = space.first_tile();
    while (space.tile(first).begin + space.tile(first).size <= box[mode].begin) ++first;
    int end = first;
    while (end < space.end_tile() && space.tile(end).begin < box[mode].end) ++end;
    spaces.push_back(space.subspace(first, end));
  }
  return all_blocks(spaces);
}

/// What a block and a box have in common, with strides from the block to the box.
struct Overlap {
  Size in_block = 0, in_box = 0;
  Size span = 1;  ///< From its first element in the block to past its last.
  std::array<Move::Dimension, 4> dimensions{};

  Overlap(const Shape& shape, const Block& block, const Extents& strides, const Box& box) {
    Size box_stride = 1;
    for (int mode = shape.order() - 1; mode >= 0; --mode) {
      const Tile& tile = shape.space(mode).tile(block[mode]);
      const Range common{std::max(tile.begin, box[mode].begin), std::min(tile.begin + tile.size, box[mode].end)};
      dimensions[mode] = {common.size(), strides[mode], box_stride};
      in_block += (common.begin - tile.begin) * strides[mode];
      in_box += (common.begin - box[mode].begin) * box_stride;
      span += (common.size() - 1) * strides[mode];
      box_stride *= box[mode].size();
    }
  }
};

/// Whether symmetry maps an element to none that comes later, so that each is listed once.
bool is_listed(const Shape& shape, const Extents& coordinates) {
  return std::ranges::none_of(shape.group(), [&](const Permutation& permutation) {
    Extents image{};
    for (int n = 0; n < max_order; ++n) image[n] = coordinates[permutation.source[n]];
    return image > coordinates;
  });
}

Extents coordinates_of(const Shape& shape, const Block& block, Size element) {
  const Extents sizes = shape.extents(block);
  Extents coordinates{};
  for (int mode = shape.order() - 1; mode >= 0; --mode) {
    coordinates[mode] = shape.space(mode).tile(block[mode]).begin + element % sizes[mode];
    element /= sizes[mode];
  }
  return coordinates;
}

void keep_largest(std::vector<Element>& elements, int count) {
  std::ranges::stable_sort(elements, {}, [](const Element& element) { return -std::abs(element.value); });
  elements.resize(count);
}

/// Moves whose sources are fetched: as many at a time as fit the staging buffer or, from memory, the largest of them.
class BoxMoves {
 public:
  BoxMoves(const Store& store, const Tensor& tensor) : store_(store), is_on_disk_(store.is_on_disk(tensor)) {
    if (is_on_disk_) fetcher_.emplace(store, nullptr, store.staging(), uncounted_);
  }

  Reals fetch(const Location& location, Size count) {
    const Size room = fetch_room(location, count);
    if (room == 0) return location.address();
    if (!fetcher_ || room > fetcher_->free_bytes()) flush();
    if (!is_on_disk_ && room > std::ssize(buffer_)) {
      buffer_.resize(room);
      fetcher_.emplace(store_, nullptr, buffer_, uncounted_);
    }
    return fetcher_->fetch(location, count);
  }

  void add(const Move& move) { fetcher_ ? pending_.push_back(move) : apply(move); }

  void flush() {
    if (!fetcher_) return;
    fetcher_->wait();
    for (const Move& move : std::exchange(pending_, {})) apply(move);
    fetcher_->clear();
  }

 private:
  const Store& store_;
  bool is_on_disk_;
  std::vector<std::byte> buffer_;
  Traffic uncounted_;
  std::optional<Fetcher> fetcher_;
  MoveList pending_;
};

/// Adds those of a block's elements that are among the largest so far.
void add_largest(const Shape& shape, const Block& block, Reals data, std::vector<Element>& best) {
  const int count = static_cast<int>(best.size());
  const Size elements = shape.volume(block);
  data.visit([&](const auto* values) {
    double least = std::abs(best.back().value);
    for (Size n = 0; n < elements; ++n) {
      if (std::abs(values[n]) <= least) continue;
      const Extents coordinates = coordinates_of(shape, block, n);
      if (!is_listed(shape, coordinates)) continue;
      best.push_back({coordinates, values[n]});
      keep_largest(best, count);
      least = std::abs(best.back().value);
    }
  });
}

}  // namespace

void read_box(const Store& store, const Tensor& tensor, const Box& box, std::span<double> values,
              const Gathered& gathered) {
  TORCC_ASSERT(std::ssize(values) >= volume(box));
  const Shape& shape = tensor.shape();
  BoxMoves moves(store, tensor);
  for (const Block& block : blocks_meeting(shape, box)) {
    const auto source = shape.derive(block);
    const Overlap overlap(shape, block, source ? source->strides : Extents{}, box);
    Move move{.to = &values[overlap.in_box], .dimensions = overlap.dimensions};
    if (source) {
      move.from = moves.fetch(gathered.locate(store, tensor, source->stored) + overlap.in_block, overlap.span);
      move.factor = source->sign;
    }
    moves.add(move);
  }
  moves.flush();
}

void write_box(const Store& store, const Tensor& tensor, const Box& box, std::span<const double> values) {
  TORCC_ASSERT(std::ssize(values) >= volume(box));
  const Shape& shape = tensor.shape();
  std::vector<std::byte> buffer;
  for (const Block& block : blocks_meeting(shape, box)) {
    if (!shape.is_stored(block)) continue;
    const Overlap overlap(shape, block, shape.strides(block), box);
    const Location location = store.locate(tensor, block) + overlap.in_block;
    Move move{&values[overlap.in_box], location.address(), overlap.dimensions};
    for (Move::Dimension& dimension : move.dimensions) std::swap(dimension.from_stride, dimension.to_stride);
    TORCC_ASSERT(move.volume() == overlap.span);
    const bool is_afar = move.to.bytes == nullptr;
    if (is_afar) {
      buffer.resize(overlap.span * width(location.precision));
      move.to.bytes = buffer.data();
    }
    apply(move);
    if (is_afar) store.put(location, buffer);
  }
}

std::vector<Element> largest_elements(const World& world, const Store& store, const Tensor& tensor, int count) {
  if (count <= 0) return {};
  const Shape& shape = tensor.shape();
  std::vector<Element> best(count);
  BoxMoves reader(store, tensor);
  for (const auto& place : store.distribution(tensor).owned_by(world.rank())) {
    const Reals data = reader.fetch(store.locate(tensor, place.block), shape.volume(place.block));
    reader.flush();
    add_largest(shape, place.block, data, best);
  }
  best = world.gather(best);
  keep_largest(best, count);
  std::erase_if(best, [](const Element& element) { return element.value == 0; });
  return best;
}

}  // namespace torcc
