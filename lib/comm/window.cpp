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

void open(MPI_Win window) {
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  open_windows().push_back(window);
}

void close(MPI_Win& window) {
  if (window == MPI_WIN_NULL) return;
  std::erase(open_windows(), window);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

std::byte* aligned(void* address) {
  const auto excess = reinterpret_cast<std::uintptr_t>(address) % alignment;
  return static_cast<std::byte*>(address) + (alignment - excess) % alignment;
}

}  // namespace

Window::Window(const World& world, Size bytes)
    : world_(world), bytes_(round_up(std::max<Size>(bytes, 1), alignment)), on_node_(world.ranks_on_node()) {
  if (world.ranks_on_node() == 1) {
    unshared_ = Buffer(bytes_);
    on_node_[0] = unshared_.data();
  } else {
    void* base = nullptr;
    MPI_Win_allocate_shared(bytes_ + alignment, 1, MPI_INFO_NULL, world.node_communicator(), &base, &shared_);
    for (int place = 0; place < world.ranks_on_node(); ++place) {
      MPI_Aint size = 0;
      int unit = 0;
      MPI_Win_shared_query(shared_, place, &size, &unit, &base);
      on_node_[place] = aligned(base);
    }
    open(shared_);
  }
  if (world.nodes() > 1) {
    MPI_Win_create(address(world.rank()), bytes_, 1, MPI_INFO_NULL, world.communicator(), &remote_);
    open(remote_);
  }
}

Window::~Window() {
  world_.barrier();
  close(remote_);
  close(shared_);
}

void Window::zero() const {
  if (shared_ != MPI_WIN_NULL) std::memset(address(world_.rank()), 0, bytes_);  // A Buffer starts out zeroed.
}

std::byte* Window::address(int rank) const {
  const int place = world_.place_on_node(rank);
  return place < 0 ? nullptr : on_node_[place];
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
  for (MPI_Win window : open_windows()) MPI_Win_sync(window);
  flag = world.any(flag);
  for (MPI_Win window : open_windows()) MPI_Win_sync(window);
  return flag;
}

}  // namespace torcc
