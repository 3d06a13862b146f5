#pragma once

#include "core/precision.hpp"
#include "plan/distribution.hpp"

namespace torcc {

/// Direct I/O moves whole pages, between aligned places.
inline constexpr Size page_bytes = 4096;
constexpr Size whole_pages(Size bytes) { return round_up(bytes, page_bytes); }

/// A block of this size or more is read straight into aligned memory; a smaller one is copied on the way.
inline constexpr Size least_aligned_bytes = 32 * page_bytes;
/// Room in a fetch buffer for `size` bytes or elements of blocks from disk, with what aligning them wastes.
constexpr Size with_alignment(Size size) { return padded(size + size / 16); }

/// How many batches of a result are on their way from or to the disk at once.
inline constexpr Size staged_batches = 4;
/// What a rank's I/O threads keep for themselves.
inline constexpr Size io_thread_bytes = Size{5} << 20;

/// Where a block starts in its owner's part of a tensor on disk, in bytes. No two blocks share a page.
inline Size file_offset(const Distribution& distribution, const Distribution::Place& place, Precision precision) {
  return whole_pages(place.offset * width(precision)) +
         (&place - distribution.owned_by(place.owner).data()) * page_bytes;
}

/// The largest part of a tensor on disk.
inline Size file_bytes(const Distribution& distribution, Precision precision, int ranks) {
  Size blocks = 0;
  for (int rank = 0; rank < ranks; ++rank) blocks = std::max(blocks, std::ssize(distribution.owned_by(rank)));
  return whole_pages(distribution.largest_part() * width(precision)) + blocks * page_bytes;
}

}  // namespace torcc
