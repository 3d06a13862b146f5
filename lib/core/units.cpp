#include "core/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/number.hpp"
#include "core/text.hpp"

namespace torcc {
namespace {

struct Quantity {
  double number = 0;
  std::string_view unit;
};

/// Takes a number that is not negative, and the letters after it, off the front of `text`.
std::optional<Quantity> take_quantity(std::string_view& text) {
  const auto take = [&](std::string_view characters) {
    const std::string_view front = text.substr(0, text.find_first_not_of(characters));
    text.remove_prefix(front.size());
    return front;
  };
  const std::optional<double> number = parse_real(take("0123456789."));
  take(" \t");
  const std::string_view unit = take("abcdefghijklmnopqrstuvwxyz");
  take(" \t");
  if (!number) return std::nullopt;
  return Quantity{*number, unit};
}

std::optional<double> bytes_in(std::string_view unit) {
  if (unit == "b") return 1;
  const std::size_t prefix = std::string_view("kmgtp").find(unit.substr(0, 1));
  if (unit.empty() || prefix == std::string_view::npos) return std::nullopt;
  unit.remove_prefix(1);
  if (unit != "b" && unit != "ib" && !unit.empty()) return std::nullopt;
  return std::pow(unit == "b" ? 1000 : 1024, prefix + 1);
}

std::optional<double> seconds_in(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, double>, 4> words{
      {{"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}}};
  for (const auto& [word, seconds] : words) {
    if (!unit.empty() && word.starts_with(unit)) return seconds;
  }
  return std::nullopt;
}

/// [days-]hours:minutes:seconds
std::optional<double> parse_clock(std::string_view text) {
  double seconds = 0;
  const auto field = [&](char end, double unit, double below) {
    const std::string_view digits = text.substr(0, text.find(end));
    text.remove_prefix(digits.size() + 1);
    const std::optional<double> count = parse_real(digits);
    seconds += count.value_or(0) * unit;
    return count && *count < below;
  };
  if (std::ranges::count(text, ':') != 3 || text.find_first_not_of("0123456789:-") != std::string_view::npos) return {};
  if (text.find('-') < text.find(':') && !field('-', 86400, HUGE_VAL)) return {};
  if (text.find('-') != std::string_view::npos) return {};
  if (!field(':', 3600, HUGE_VAL) || !field(':', 60, 60) || !field(':', 1, 60)) return {};
  return seconds;
}

/// Three significant digits and the power of `base` that they go with.
std::pair<std::string, int> scaled(double value, double base) {
  int power = 0;
  for (; value >= base && power < 6; ++power) value /= base;
  const int decimals = power == 0 || value >= 100 ? 0 : 1 + static_cast<int>(value < 10);
  return {fmt::format("{:.{}f}", value, decimals), power};
}

}  // namespace

std::optional<Size> parse_bytes(std::string_view text) {
  const std::string lower = lower_case(text);
  std::string_view rest = lower;
  const std::optional<Quantity> quantity = take_quantity(rest);
  const std::optional<double> unit = quantity ? bytes_in(quantity->unit) : std::nullopt;
  if (!unit || !rest.empty() || quantity->number * *unit >= 0x1p62) return std::nullopt;
  return std::llround(quantity->number * *unit);
}

std::optional<double> parse_duration(std::string_view text) {
  if (text == "0") return 0;
  if (text.find(':') != std::string_view::npos) return parse_clock(std::string(text) + ':');
  const std::string lower = lower_case(text);
  std::string_view rest = lower;
  double seconds = 0;
  do {
    const std::optional<Quantity> quantity = take_quantity(rest);
    const std::optional<double> unit = quantity ? seconds_in(quantity->unit) : std::nullopt;
    if (!unit) return std::nullopt;
    seconds += quantity->number * *unit;
  } while (!rest.empty());
  return seconds;
}

std::string format_bytes(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  const auto [digits, power] = scaled(bytes, 1024);
  return fmt::format("{} {}", digits, units[power]);
}

std::string format_duration(double seconds) {
  if (seconds < 60) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 1);
  const Size whole = std::llround(std::min(seconds, 1e15));
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  if (whole < 172800) return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
  return fmt::format("{} d {} h", whole / 86400, whole / 3600 % 24);
}

std::string format_count(double count, std::string_view unit) {
  constexpr std::array prefixes{"", "k", "M", "G", "T", "P", "E"};
  const auto [digits, power] = scaled(count, 1000);
  return fmt::format("{} {}{}", digits, prefixes[power], unit);
}

}  // namespace torcc
