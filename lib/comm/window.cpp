#include "comm/window.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace torcc {
namespace {

/// MPICH's gets return shifted data from a window whose base is not aligned.
constexpr Size alignment = 64;

/// Windows that need MPI_Win_sync at a barrier.
std::vector<MPI_Win>& open_windows() {
  static std::vector<MPI_Win> windows;
  return windows;
}

void order_accesses() {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  for (MPI_Win window : open_windows()) MPI_Win_sync(window);
}

}  // namespace

Window::Window(const World& world, Size bytes) : world_(world) {
  bytes = round_up(std::max<Size>(bytes, 1), alignment);
  if (world.ranks_on_node() == 1) {
    unshared_ = Buffer(bytes);
  } else {
    shared_.emplace(world, bytes);
  }
  if (world.nodes() == 1) return;
  MPI_Win_create(address(world.rank()), bytes, 1, MPI_INFO_NULL, world.communicator(), &remote_);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, remote_);
  open_windows().push_back(remote_);
}

Window::~Window() {
  world_.barrier();
  if (remote_ == MPI_WIN_NULL) return;
  std::erase(open_windows(), remote_);
  MPI_Win_unlock_all(remote_);
  MPI_Win_free(&remote_);
}

std::byte* Window::address(int rank) const {
  const int place = world_.place_on_node(rank);
  if (place < 0) return nullptr;
  return shared_ ? shared_->part(place) : unshared_.data();
}

void Window::get(int rank, Size offset, std::span<std::byte> into, Requests& requests) const {
  in_pieces(std::ssize(into), call_limit(), [&](Range piece) {
    const int count = static_cast<int>(piece.size());
    MPI_Rget(&into[piece.begin], count, MPI_BYTE, rank, offset + piece.begin, count, MPI_BYTE, remote_, requests.add());
  });
}

void Window::put(int rank, Size offset, std::span<const std::byte> from) const {
  if (std::byte* memory = address(rank)) {
    std::memcpy(memory + offset, from.data(), from.size());
    return;
  }
  in_pieces(std::ssize(from), call_limit(), [&](Range piece) {
    const int count = static_cast<int>(piece.size());
    MPI_Put(&from[piece.begin], count, MPI_BYTE, rank, offset + piece.begin, count, MPI_BYTE, remote_);
  });
  MPI_Win_flush(rank, remote_);
}

Size Window::fetch_and_add(int rank, Size offset, Size increment) const {
  // MPI's atomics and the processor's do not exclude each other, so all ranks use the same kind.
  if (world_.nodes() == 1)
    return std::atomic_ref(*reinterpret_cast<Size*>(address(rank) + offset)).fetch_add(increment);
  Size before = 0;
  Requests requests;
  MPI_Rget_accumulate(&increment, 1, MPI_INT64_T, &before, 1, MPI_INT64_T, rank, offset, 1, MPI_INT64_T, MPI_SUM,
                      remote_, requests.add());
  requests.wait();
  return before;
}

bool Window::synchronize(const World& world, bool flag) {
  if (world.size() == 1) return flag;
  order_accesses();
  flag = world.any(flag);
  order_accesses();
  return flag;
}

}  // namespace torcc
