#include "core/error.hpp"

#include <filesystem>

namespace torcc {

void assertion_failed(const char* condition, const char* file, int line) {
  throw std::logic_error(
      fmt::format("internal error at {}:{}: {}", std::filesystem::path(file).filename().string(), line, condition));
}

}  // namespace torcc
