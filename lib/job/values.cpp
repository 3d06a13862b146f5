#include "job/values.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <cstdlib>

#include "core/error.hpp"
#include "core/number.hpp"
#include "core/units.hpp"

namespace torcc {

bool says(const Entry& entry, std::string_view word) { return boost::iequals(entry.value, word); }

int choice(const Entry& entry, std::initializer_list<std::string_view> words) {
  const auto* found = std::ranges::find_if(words, [&](std::string_view word) { return says(entry, word); });
  if (found == words.end()) fail(Status::bad_input, "write {}", fmt::join(words.begin(), words.end(), " or "));
  return static_cast<int>(found - words.begin());
}

double real(const Entry& entry, double least, double most) {
  const std::optional<double> value = parse_real(entry.value);
  if (!value || *value < least || *value > most) {
    fail(Status::bad_input, "write a number from {:g} to {:g}, with a point for any decimals and no unit", least, most);
  }
  return *value;
}

Size whole(const Entry& entry, Size least, Size most, std::string_view otherwise) {
  const std::optional<double> value = parse_real(entry.value);
  // "1.000" is a thousand in much of the world.
  const bool grouped = entry.value.find('.') != std::string::npos && entry.value.ends_with("000");
  if (!value || *value < least || *value > most || *value != std::floor(*value) || grouped) {
    fail(Status::bad_input, "write a whole number from {} to {}{}", least, most, otherwise);
  }
  return static_cast<Size>(*value);
}

std::optional<int> whole_or_auto(const Entry& entry, int most) {
  return says(entry, "auto") ? std::nullopt : std::optional<int>(whole(entry, 0, most, ", or auto"));
}

std::optional<Size> memory(const Entry& entry) {
  if (says(entry, "auto")) return std::nullopt;
  const std::optional<Size> bytes = parse_bytes(entry.value);
  if (!bytes || *bytes == 0) fail(Status::bad_input, "write a size above 0 with its unit, such as 600MiB or 180GB");
  return bytes;
}

std::optional<double> duration(const Entry& entry, bool may_be_zero) {
  if (says(entry, "auto")) return std::nullopt;
  const std::optional<double> seconds = parse_duration(entry.value);
  if (!seconds || (*seconds == 0 && !may_be_zero) || *seconds > 1e9) {
    fail(Status::bad_input, "write a time{} with its unit, such as 90s, 30m, 2h or 12:00:00",
         may_be_zero ? "" : " above 0");
  }
  return seconds;
}

std::filesystem::path path(const Entry& entry) {
  const char* home = std::getenv("HOME");
  if (entry.value.starts_with("~/") && home != nullptr) return home + entry.value.substr(1);
  return entry.folder / entry.value;
}

std::optional<std::filesystem::path> path_unless(const Entry& entry, std::string_view word) {
  return says(entry, word) ? std::nullopt : std::optional(path(entry));
}

}  // namespace torcc
