#include "core/number.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace torcc {
namespace {

std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Fortran marks an exponent with D, and leaves the letter out when the exponent has three digits.
std::optional<double> parse_fortran(std::string_view text) {
  std::array<char, 64> respelt{};
  const auto mark = text.find_last_of("Dd+-");
  if (mark == std::string_view::npos || mark == 0 || text.size() >= respelt.size()) return std::nullopt;
  const auto is_letter = [&](auto place) { return text[place] == 'D' || text[place] == 'd'; };
  const std::string_view mantissa = text.substr(0, is_letter(mark - 1) ? mark - 1 : mark);
  const std::string_view exponent = text.substr(is_letter(mark) ? mark + 1 : mark);
  const bool lettered = mantissa.size() + exponent.size() < text.size();
  if (!lettered && (exponent.size() != 4 || mantissa.find('.') == std::string_view::npos)) return std::nullopt;
  char* end = std::ranges::copy(mantissa, respelt.data()).out;
  *end++ = 'e';
  end = std::ranges::copy(exponent, end).out;
  return parse_whole<double>({respelt.data(), end});
}

}  // namespace

std::optional<double> parse_real(std::string_view text) {
  text = without_plus(text);
  std::optional<double> value = parse_whole<double>(text);
  if (!value) value = parse_fortran(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<Size> parse_integer(std::string_view text) { return parse_whole<Size>(without_plus(text)); }

}  // namespace torcc
