#include "io/durable.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "core/error.hpp"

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
