#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace torcc {

std::string lower_case(std::string_view text);

/// What lies between the separators, any number of which count as one.
std::vector<std::string_view> split_words(std::string_view text, std::string_view separators);

}  // namespace torcc
