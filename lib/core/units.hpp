#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/size.hpp"

namespace torcc {

// The parsers ignore letter case and give nothing for text that is not wholly of their form.

/// "600MiB", "1.5 GB", or "4G", which is binary as in Slurm. A bare number is ambiguous and gives nothing.
std::optional<Size> parse_bytes(std::string_view text);
/// Seconds from "90s", "30m", "1.5h", "1h30m", "2d", "12:00:00" or "1-12:00:00". Bare numbers but 0, and "12:30", are
/// ambiguous and give nothing.
std::optional<double> parse_duration(std::string_view text);

/// As "600 MiB" or "1.50 GiB".
std::string format_bytes(double bytes);
/// As "0.25 s", "12 min 5 s" or "3 h 20 min".
std::string format_duration(double seconds);
/// With an SI prefix on the unit, as "1.50 TFlop".
std::string format_count(double count, std::string_view unit);

}  // namespace torcc
