#pragma once

#include <map>

#include "io/line_reader.hpp"

namespace torcc {

/// Where `&FCI` or `$FCI` begins in the text, in any letter case, or npos.
std::size_t find_namelist(std::string_view text);

/// The header of an FCIDUMP: a Fortran namelist. Keys are in upper case.
class Namelist {
 public:
  /// Reads to the end of the header. As in Fortran, lines before it are skipped.
  explicit Namelist(LineReader& lines);

  /// Empty if the key is absent.
  [[nodiscard]] std::vector<Size> integers(const std::string& key) const;
  [[nodiscard]] std::optional<Size> integer(const std::string& key) const;
  /// A logical or an integer; false if absent.
  [[nodiscard]] bool flag(const std::string& key) const;

 private:
  std::string file_;
  std::map<std::string, std::vector<std::string>> values_;
};

}  // namespace torcc
