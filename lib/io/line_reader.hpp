#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/size.hpp"

namespace torcc {

/// Streams a text line by line. Lines end with LF, CRLF or CR, and a byte-order mark is dropped.
class LineReader {
 public:
  /// Fills the span as far as the text lasts, and returns how many bytes it gave.
  using Source = std::function<Size(std::span<char>)>;
  static constexpr Size longest_line = Size{1} << 18;

  LineReader(std::string name, Source source);
  /// A plain or a gzip file.
  explicit LineReader(const std::filesystem::path& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// What has been fetched but not yet read: at first, the start of the text.
  [[nodiscard]] std::string_view ahead() const { return ahead_; }
  /// The next line, valid until the next call. It may end in a CR.
  std::optional<std::string_view> next();
  /// Throws bad input that names the file and quotes the current line.
  [[noreturn]] void refuse(const std::string& problem) const;

 private:
  void fetch();

  std::string name_;
  Source source_;
  std::vector<char> buffer_;
  std::string_view ahead_, line_;
  Size line_number_ = 0;
  char terminator_ = '\n';
};

}  // namespace torcc
