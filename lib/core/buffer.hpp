#pragma once

#include <cstddef>
#include <utility>

#include "core/size.hpp"

namespace torcc {

/// Zeroed, page-aligned memory on huge pages, resident once touched and given back to the system on destruction.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Size bytes);
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] Size bytes() const { return bytes_; }
  template <class Element>
  [[nodiscard]] Element* as() const {
    return reinterpret_cast<Element*>(data_);
  }

 private:
  std::byte* data_ = nullptr;
  Size bytes_ = 0;
};

}  // namespace torcc
