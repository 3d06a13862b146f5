#include "io/pair_transfer.hpp"

#include <algorithm>

namespace torcc {
namespace {

/// Elements in a batch: enough for large writes, few enough to stay in the cache where records are small.
Size batch_capacity(const PairLayout& layout) {
  return std::min(layout.length(), std::max(Size{1} << 18, 4 * layout.largest_record()));
}

Size largest_tile(const Space& space) {
  Size largest = 0;
  for (int n = space.first_tile(); n < space.end_tile(); ++n) largest = std::max(largest, space.tile(n).size);
  return largest;
}

/// A box holds a batch, with the square around a triangle of spin orbitals, or at least one row of tiles.
Size box_capacity(const Spaces& spaces, const PairLayout& layout) {
  Size widest = 0;
  for (const Segment& segment : spaces.virtuals.segments()) widest = std::max(widest, segment.size);
  return std::max(batch_capacity(layout) * (layout.spin_orbitals() ? 2 : 1),
                  largest_tile(spaces.occupied) * largest_tile(spaces.virtuals) * widest);
}

}  // namespace

PairTransfer::PairTransfer(const World& world, Engine& engine, const Spaces& spaces)
    : world_(world), engine_(engine), spaces_(spaces), layout_(spaces), capacity_(batch_capacity(layout_)) {
  dense_.reserve(box_capacity(spaces_, layout_));
}

Size PairTransfer::bytes(const Spaces& spaces) {
  const PairLayout layout(spaces);
  // Beside the box: a batch of amplitudes, one of a DIIS vector, and that one in single precision.
  return 8 * box_capacity(spaces, layout) + (8 + 8 + 4) * batch_capacity(layout);
}

Box PairTransfer::box(Size i, Range rows, Range js, Range columns) const {
  const Size o = layout_.occupied();
  return {{i, i + 1}, {o + rows.begin, o + rows.end}, js, {o + columns.begin, o + columns.end}};
}

std::vector<PairTransfer::Batch> PairTransfer::batches() const {
  const Range mine = share_of_records(layout_.offsets(), world_.size(), world_.rank());
  std::vector<Batch> found;
  for (Size i = 0; i < layout_.occupied(); ++i) {
    for (Size j = 0; j <= i; ++j) {
      const Size record = PairLayout::record(i, j), length = layout_.rows(i, j).starts.back();
      if (record < mine.begin || record >= mine.end || length == 0) continue;
      const bool joins = !found.empty() && found.back().i == i && found.back().js.end == j &&
                         &layout_.rows(i, j) == &layout_.rows(i, j - 1) &&
                         (found.back().js.size() + 1) * length <= capacity_;
      if (!joins) found.push_back({i, {j, j}});
      ++found.back().js.end;
    }
  }
  return found;
}

void PairTransfer::gather(const Tensor& doubles, const Batch& batch, std::vector<double>& records) {
  const PairLayout::Rows& pair = layout_.rows(batch.i, batch.js.begin);
  const Size length = pair.starts.back(), count = batch.js.size();
  records.reserve(capacity_);
  records.resize(length * count);
  Range rows;
  for (const Segment& segment : spaces_.virtuals.segments()) {
    rows = {rows.end, rows.end + segment.size};
    const Range columns = pair.columns[rows.end - 1];  // The widest of the segment's rows.
    if (columns.empty()) continue;
    dense_.resize(rows.size() * count * columns.size());
    engine_.read(doubles, box(batch.i, rows, batch.js, columns), dense_);
    for (Size a = rows.begin; a < rows.end; ++a) {
      for (Size n = 0; n < count; ++n) {
        std::copy_n(&dense_[((a - rows.begin) * count + n) * columns.size()], pair.columns[a].size(),
                    &records[n * length + pair.starts[a]]);
      }
    }
  }
}

void PairTransfer::scatter(const Tensor& doubles, const std::function<void(const Patch&)>& fill) {
  const Space& occupied = spaces_.occupied;
  Size turn = 0;
  for (Size i = 0; i < layout_.occupied(); ++i) {
    // No block whose j tile comes after its i tile is stored.
    for (int n = occupied.first_tile(); n < occupied.end_tile() && occupied.tile(n).begin <= i; ++n) {
      if (turn++ % world_.size() == world_.rank()) scatter_row(doubles, i, occupied.tile(n), fill);
    }
  }
}

void PairTransfer::scatter_row(const Tensor& doubles, Size i, const Tile& js,
                               const std::function<void(const Patch&)>& fill) {
  const Space &occupied = spaces_.occupied, &virtuals = spaces_.virtuals;
  const auto span_of = [&](int tile) {
    const Size begin = virtuals.tile(tile).begin - layout_.occupied();
    return Range{begin, begin + virtuals.tile(tile).size};
  };
  Block block{occupied.first_tile(), 0, occupied.first_tile(), 0};
  while (occupied.tile(block[0]).begin + occupied.tile(block[0]).size <= i) ++block[0];
  while (occupied.tile(block[2]).begin != js.begin) ++block[2];
  const auto stored_columns = [&](int row_tile) {
    Range columns;
    for (block[1] = row_tile, block[3] = virtuals.first_tile(); block[3] < virtuals.end_tile(); ++block[3]) {
      if (!doubles.shape().is_stored(block)) continue;
      columns = {columns.empty() ? span_of(block[3]).begin : columns.begin, span_of(block[3]).end};
    }
    return columns;
  };

  for (int tile = virtuals.first_tile(); tile < virtuals.end_tile();) {
    const int segment = virtuals.tile(tile).segment;
    Range rows = span_of(tile), columns = stored_columns(tile);
    for (++tile; tile < virtuals.end_tile() && virtuals.tile(tile).segment == segment; ++tile) {
      const Range taller{rows.begin, span_of(tile).end}, wider = stored_columns(tile);
      if (taller.size() * js.size * wider.size() > static_cast<Size>(dense_.capacity())) break;
      rows = taller;
      columns = wider;
    }
    if (columns.empty()) continue;
    const Box part = box(i, rows, {js.begin, js.begin + js.size}, columns);
    dense_.assign(volume(part), 0.0);
    for (Size n = 0; n < js.size; ++n) {
      fill({i, js.begin + n, rows, columns, &dense_[n * columns.size()], js.size * columns.size()});
    }
    engine_.write(doubles, part, dense_);
  }
}

}  // namespace torcc
