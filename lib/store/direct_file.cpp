#include "store/direct_file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <system_error>

#include "core/buffer.hpp"
#include "plan/disk_layout.hpp"

namespace torcc {
namespace {

template <class Result>
Result checked(Result result, const char* action) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), action);
  return result;
}

int open_unnamed(const std::string& folder) {
  int descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0 && errno == EOPNOTSUPP) {  // As on Lustre and NFS.
    std::string name = folder + "/torcc-XXXXXX";
    descriptor = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor >= 0) unlink(name.c_str());
  }
  return checked(descriptor, "making a file");
}

template <class Call, class Byte>
void transfer(Call call, const char* action, int descriptor, Size offset, std::span<Byte> bytes) {
  while (!bytes.empty()) {
    const Size done = call(descriptor, bytes.data(), bytes.size(), offset);
    if (done < 0 && errno == EINTR) continue;
    if (checked(done, action) == 0) throw std::system_error(EIO, std::generic_category(), action);
    offset += done;
    bytes = bytes.subspan(done);
  }
}

void read_pages(int descriptor, Size offset, std::span<std::byte> into) {
  transfer(pread, "reading a scratch file", descriptor, offset, into);
}

void write_pages(int descriptor, Size offset, std::span<const std::byte> from) {
  transfer(pwrite, "writing", descriptor, offset, from);
}

/// How many bytes at the start need no copy.
Size aligned_bytes(Size offset, std::span<const std::byte> memory) {
  const bool is_aligned = offset % page_bytes == 0 && reinterpret_cast<std::uintptr_t>(memory.data()) % page_bytes == 0;
  return is_aligned ? std::ssize(memory) / page_bytes * page_bytes : 0;
}

/// Calls `use(start, pages, wanted)` with runs of pages that cover `bytes` of a file: where each starts, memory for
/// it, and what it holds of those bytes.
template <class Use>
void in_pages(Range bytes, const Use& use) {
  if (bytes.empty()) return;
  thread_local const Buffer memory(64 * page_bytes);
  for (Size start = bytes.begin / page_bytes * page_bytes; start < bytes.end; start += memory.bytes()) {
    const Range wanted{std::max(start, bytes.begin), std::min(start + memory.bytes(), bytes.end)};
    use(start, std::span(memory.data(), whole_pages(wanted.end - start)), wanted);
  }
}

}  // namespace

DirectFile::DirectFile(const std::string& folder) : descriptor_(open_unnamed(folder)) {
  if (fcntl(descriptor_, F_SETFL, O_DIRECT) == 0) return;
  const int cause = errno;
  if (is_in_memory(folder)) return;
  close(descriptor_);
  throw std::system_error(cause, std::generic_category(), "asking for direct I/O");
}

DirectFile::DirectFile(int process, int descriptor) {
  const std::string path = "/proc/" + std::to_string(process) + "/fd/" + std::to_string(descriptor);
  descriptor_ = checked(open(path.c_str(), O_RDONLY | O_DIRECT | O_CLOEXEC), "opening a rank's scratch file");
}

DirectFile::~DirectFile() { close(descriptor_); }

std::pair<Size, Size> DirectFile::identity() const {
  struct stat status {};
  checked(fstat(descriptor_, &status), "examining a file");
  return {status.st_dev, status.st_ino};
}

void DirectFile::resize(Size bytes) const {
  checked(ftruncate(descriptor_, bytes), "reserving space");
  while (bytes > 0 && fallocate(descriptor_, 0, 0, bytes) != 0 && errno != EOPNOTSUPP) {
    if (errno != EINTR) checked(-1, "reserving space");
  }
}

void read_direct(int descriptor, Size offset, std::span<std::byte> into) {
  const Size aligned = aligned_bytes(offset, into);
  read_pages(descriptor, offset, into.first(aligned));
  in_pages({offset + aligned, offset + std::ssize(into)}, [&](Size start, std::span<std::byte> pages, Range wanted) {
    read_pages(descriptor, start, pages);
    std::memcpy(&into[wanted.begin - offset], &pages[wanted.begin - start], wanted.size());
  });
}

void write_direct(int descriptor, Size offset, std::span<const std::byte> from) {
  const Size aligned = aligned_bytes(offset, from);
  write_pages(descriptor, offset, from.first(aligned));
  in_pages({offset + aligned, offset + std::ssize(from)}, [&](Size start, std::span<std::byte> pages, Range wanted) {
    const Size end = start + std::ssize(pages);
    if (wanted.begin > start) read_pages(descriptor, start, pages.first(page_bytes));
    if (wanted.end < end) read_pages(descriptor, end - page_bytes, pages.last(page_bytes));
    std::memcpy(&pages[wanted.begin - start], &from[wanted.begin - offset], wanted.size());
    write_pages(descriptor, start, pages);
  });
}

bool is_in_memory(const std::string& folder) {
  struct statfs system {};
  return statfs(folder.c_str(), &system) == 0 && (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

}  // namespace torcc
