#include "kernel/reduction.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

namespace torcc {
namespace {

std::atomic_ref<std::uint32_t> lock_at(void* place) { return std::atomic_ref(*static_cast<std::uint32_t*>(place)); }

void lock(void* place) {
  while (lock_at(place).exchange(1, std::memory_order_acquire) != 0) {
    // With more threads than cores, the holder may be waiting for this core.
    for (int spins = 0; lock_at(place).load(std::memory_order_relaxed) != 0; ++spins) {
      if (spins > 4096) std::this_thread::yield();
    }
  }
}

void unlock(void* place) { lock_at(place).store(0, std::memory_order_release); }

/// Elements in cells: a lock, and then the `guarded` elements that it guards.
template <class Real, Size guarded>
struct Cells {
  Real* memory;

  /// Calls `visit` with each cell, its first element within the range, and its part of the range.
  template <class Visit>
  void for_each(Range elements, const Visit& visit) const {
    Real* cell = memory + elements.begin / guarded * (guarded + 1);
    for (Size place = elements.begin % guarded, n = elements.begin; n < elements.end; place = 0, cell += guarded + 1) {
      const Size count = std::min(guarded - place, elements.end - n);
      visit(cell, cell + 1 + place, Range{n, n + count});
      n += count;
    }
  }

  void add(Size first, Reals values, Size count) const {
    for_each({first, first + count}, [&](Real* cell, Real* sums, Range part) {
      lock(cell);
      for (Size n = part.begin; n < part.end; ++n) *sums++ += values.as<Real>()[n - first];
      unlock(cell);
    });
  }

  void merge(Range elements, Reals result) const {
    result.visit([&](auto* to) {
      for_each(elements, [&](Real*, const Real* sums, Range part) {
        for (Size n = part.begin; n < part.end; ++n) to[n] += *sums++;
      });
    });
  }
};

template <class Use>
void with_cells(Technique technique, Reals memory, const Use& use) {
  memory.visit([&]<class Real>(Real* cells) {
    if (technique == Technique::full_locking) return use(Cells<Real, 1>{cells});
    use(Cells<Real, cache_line / sizeof(Real) - 1>{cells});
  });
}

void add_plainly(Reals from, Reals to, Size count) {
  to.visit([&](auto* sums) {
    from.visit([&](const auto* values) {
      for (Size n = 0; n < count; ++n) sums[n] += values[n];
    });
  });
}

}  // namespace

Reals Reduction::copy(int contributor) const {
  if (contributor == 0) return result_;
  return memory_ + (contributor - 1) * copy_stride(shape_);
}

void Reduction::lock_tile(Size tile) const { lock(memory_.bytes + tile * cache_line); }
void Reduction::unlock_tile(Size tile) const { unlock(memory_.bytes + tile * cache_line); }

void Reduction::clear(int contributor) const {
  if (technique_ == Technique::replication) {
    if (contributor > 0) std::memset(copy(contributor).bytes, 0, shape_.elements * width(shape_.precision));
    return;
  }
  const Range lines = share(reduction_bytes(technique_, shape_) / cache_line, shape_.contributors, contributor);
  std::memset(memory_.bytes + lines.begin * cache_line, 0, lines.size() * cache_line);
}

void Reduction::add(int contributor, Size first, Reals values, Size count) const {
  if (technique_ == Technique::replication) return add_plainly(values, copy(contributor) + first, count);
  if (technique_ != Technique::tile_locking) {
    return with_cells(technique_, memory_, [&](const auto& cells) { cells.add(first, values, count); });
  }
  for (Size tile = first / shape_.tile; tile * shape_.tile < first + count; ++tile) {
    const Range part{std::max(first, tile * shape_.tile), std::min(first + count, (tile + 1) * shape_.tile)};
    with_tile(tile, [&] { add_plainly(values + (part.begin - first), result_ + part.begin, part.size()); });
  }
}

void Reduction::merge(Range elements) const {
  if (technique_ == Technique::tile_locking) return;
  if (technique_ != Technique::replication) {
    return with_cells(technique_, memory_, [&](const auto& cells) { cells.merge(elements, result_); });
  }
  constexpr Size cached = 2048;  // The result stays in the first cache from one copy to the next.
  in_pieces(elements.size(), cached, [&](Range piece) {
    const Size first = elements.begin + piece.begin;
    for (int n = 1; n < shape_.contributors; ++n) add_plainly(copy(n) + first, result_ + first, piece.size());
  });
}

}  // namespace torcc
