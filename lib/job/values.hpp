#pragma once

#include <initializer_list>

#include "job/keys.hpp"

namespace torcc {

// Readers of a key's value. One that will not do is bad input, with a message that says what to write.

bool says(const Entry& entry, std::string_view word);
/// The value's place among `words`.
int choice(const Entry& entry, std::initializer_list<std::string_view> words);
double real(const Entry& entry, double least, double most);
/// `otherwise` ends the message.
Size whole(const Entry& entry, Size least, Size most, std::string_view otherwise = "");
std::optional<int> whole_or_auto(const Entry& entry, int most);
/// These two give nothing for `auto`.
std::optional<Size> memory(const Entry& entry);
std::optional<double> duration(const Entry& entry, bool may_be_zero);
std::filesystem::path path(const Entry& entry);
std::optional<std::filesystem::path> path_unless(const Entry& entry, std::string_view word);

}  // namespace torcc
