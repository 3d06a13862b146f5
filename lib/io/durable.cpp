#include "io/durable.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/error.hpp"
#include "core/size.hpp"

namespace torcc {
namespace {

/// 0, or the number of the error.
int sync(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return errno;
  const int error = fsync(file) == 0 ? 0 : errno;
  close(file);
  return error;
}

}  // namespace

void require_readable(const std::filesystem::path& path, int parts, int part) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const Size bytes = file < 0 ? -1 : lseek(file, 0, SEEK_END);
  int error = bytes < 0 ? errno : 0;
  std::vector<char> buffer(Size{1} << 20);
  const Range mine = share(std::max<Size>(bytes, 0), parts, part);
  for (Size offset = mine.begin; error == 0 && offset < mine.end; offset += std::ssize(buffer)) {
    if (pread(file, buffer.data(), buffer.size(), offset) < 0) error = errno;
  }
  if (file >= 0) close(file);
  if (error == 0) return;
  fail(Status::failed, "{} cannot be read ({}); it is left as it is", path.string(), strerror(error));
}

void sync_file(const std::filesystem::path& path) {
  if (const int error = sync(path)) fail(Status::failed, "{} cannot be written ({})", path.string(), strerror(error));
}

void rename_durably(const std::filesystem::path& from, const std::filesystem::path& to) {
  std::error_code error;
  std::filesystem::rename(from, to, error);
  if (error) fail(Status::failed, "{} cannot be renamed to {} ({})", from.string(), to.string(), error.message());
  sync(std::filesystem::absolute(to).parent_path());  // Not every file system can sync a folder.
}

std::filesystem::path rename_aside(const std::filesystem::path& path, std::string_view reason) {
  const std::string first = fmt::format("{}.{}", path.string(), reason);
  std::filesystem::path aside = first;
  for (int n = 2; access(aside.c_str(), F_OK) == 0; ++n) aside = fmt::format("{}-{}", first, n);
  rename_durably(path, aside);
  return aside;
}

}  // namespace torcc
