#include "comm/node_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <system_error>

#include "comm/requests.hpp"

namespace torcc {
namespace {

constexpr Size small_page = Size{1} << 12, huge_page = Size{1} << 21;
/// MADV_COLLAPSE, which older headers lack. Unlike MADV_HUGEPAGE it works however /dev/shm is mounted.
constexpr int collapse_into_huge_pages = 25;

void require(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot share memory through /dev/shm");
}

Size largest_on_node(const World& world, Size value) {
  Requests requests;
  MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_MAX, world.node_communicator(), requests.add());
  requests.wait();
  return value;
}

void wait_for_node(const World& world) { largest_on_node(world, 0); }

}  // namespace

NodeMemory::NodeMemory(const World& world, Size bytes)
    : part_bytes_(round_up(largest_on_node(world, bytes), small_page)),
      bytes_(part_bytes_ * world.ranks_on_node()),
      addresses_(mmap(nullptr, bytes_ + huge_page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  require(addresses_ != MAP_FAILED);
  const auto address = reinterpret_cast<Size>(addresses_);
  start_ = static_cast<std::byte*>(addresses_) + (round_up(address, huge_page) - address);
  map(world);
  touch(world.place_on_node(world.rank()));
  wait_for_node(world);
}

NodeMemory::~NodeMemory() { munmap(addresses_, bytes_ + huge_page); }

/// The file loses its name before it has any pages, so a killed job leaves none behind.
void NodeMemory::map(const World& world) {
  const bool is_first = world.place_on_node(world.rank()) == 0;
  auto name = std::to_array("/dev/shm/torcc-XXXXXX");
  int file = is_first ? mkstemp(name.data()) : -1;
  require(!is_first || (file >= 0 && ftruncate(file, bytes_) == 0));
  Requests requests;
  MPI_Ibcast(name.data(), name.size(), MPI_CHAR, 0, world.node_communicator(), requests.add());
  requests.wait();
  if (!is_first) file = open(name.data(), O_RDWR);
  require(file >= 0 && mmap(start_, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == start_);
  close(file);
  wait_for_node(world);
  unlink(name.data());
}

/// Each rank does this for its own part, which so lies in the memory nearest to it.
void NodeMemory::touch(int place) const {
  const auto touch_every = [&](Size page, Range bytes) {
    for (Size n = bytes.begin; n < bytes.end; n += page) start_[n] = {};
  };
  const Range mine{place * part_bytes_, (place + 1) * part_bytes_};
  const Range huge{round_up(mine.begin, huge_page), std::min(round_up(mine.end, huge_page), bytes_)};
  touch_every(huge_page, huge);  // Only what has a page is collapsed.
  if (huge.size() >= huge_page) madvise(start_ + huge.begin, huge.size(), collapse_into_huge_pages);
  touch_every(small_page, mine);
}

}  // namespace torcc
