#pragma once

#include <span>
#include <string>

#include "core/size.hpp"

namespace torcc {

/// A file without a name, which therefore ends with its process however that ends, and whose reads and writes bypass
/// the page cache. Its calls throw std::system_error.
class DirectFile {
 public:
  /// A new, empty file.
  explicit DirectFile(const std::string& folder);
  /// For reading, a file that another process of this node has open.
  DirectFile(int process, int descriptor);
  DirectFile(const DirectFile&) = delete;
  DirectFile& operator=(const DirectFile&) = delete;
  ~DirectFile();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// Tells it from the other files of this node.
  [[nodiscard]] std::pair<Size, Size> identity() const;
  /// Takes the space now, where the file system can. New bytes are zero.
  void resize(Size bytes) const;

 private:
  int descriptor_ = -1;
};

// Any bytes of a DirectFile. Whole pages in aligned memory are not copied. Writes must not share a page at one time.
void read_direct(int descriptor, Size offset, std::span<std::byte> into);
void write_direct(int descriptor, Size offset, std::span<const std::byte> from);

/// Whether a folder's files are kept in memory, as on tmpfs.
bool is_in_memory(const std::string& folder);

}  // namespace torcc
