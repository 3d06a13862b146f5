#include "device/device.hpp"

#include <algorithm>
#include <bit>

namespace torcc {

Size Device::table_bytes(Size bytes) {
  return std::clamp<Size>(std::bit_floor(static_cast<std::size_t>(bytes / 32)), Size{128} << 10, Size{64} << 20);
}

void Device::describe(std::string name, std::span<std::byte> all, std::byte* pinned) {
  name_ = std::move(name);
  tables_ = all.first(table_bytes(std::ssize(all)));
  memory_ = all.subspan(tables_.size(), (all.size() - tables_.size()) / device_alignment * device_alignment);
  pinned_ = {pinned, 2 * tables_.size()};
}

}  // namespace torcc
