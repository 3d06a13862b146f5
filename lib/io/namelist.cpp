#include "io/namelist.hpp"

#include <algorithm>
#include <cctype>

#include "core/error.hpp"
#include "core/number.hpp"

namespace torcc {
namespace {

constexpr auto none = std::string_view::npos;
constexpr std::string_view separators = " \t\r,";
constexpr Size most_words = 20'000;

std::string upper_case(std::string_view text) {
  std::string upper(text);
  for (char& letter : upper) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return upper;
}

/// Appends the line's words, with "=" as one of them. Returns whether the line ends the namelist.
bool split(const LineReader& lines, std::string_view line, std::vector<std::string>& words) {
  for (auto begin = line.find_first_not_of(separators); begin != none;) {
    const char first = line[begin];
    if (first == '!' || first == '#') return false;
    auto end = std::min(line.find_first_of(" \t\r,=/&$!", begin + 1), line.size());
    if (first == '/' || first == '&' || first == '$') {
      const auto more = line.find_first_not_of(separators, first == '/' ? begin + 1 : end);
      if (more == none || line[more] == '!') return true;
      lines.refuse("something follows the end of the header; begin the integrals on a new line");
    }
    if (first == '=') end = begin + 1;
    if (first == '\'' || first == '"') end = std::min(line.find(first, begin + 1), line.size() - 1) + 1;
    words.push_back(upper_case(line.substr(begin, end - begin)));
    begin = line.find_first_not_of(separators, end);
  }
  return false;
}

std::vector<std::string> read_words(LineReader& lines) {
  std::optional<std::string_view> line = lines.next();
  while (line && find_namelist(*line) == none) line = lines.next();
  if (!line) fail(Status::bad_input, "{} has no header; an FCIDUMP begins with &FCI", lines.name());
  line->remove_prefix(find_namelist(*line) + std::string_view("&FCI").size());
  std::vector<std::string> words;
  for (; line && std::ssize(words) <= most_words; line = lines.next()) {
    if (split(lines, *line, words)) return words;
  }
  fail(Status::bad_input, "{}: the header does not end; close it with &END or /, unless the file is cut off",
       lines.name());
}

}  // namespace

std::size_t find_namelist(std::string_view text) {
  for (auto mark = text.find_first_of("&$"); mark != none; mark = text.find_first_of("&$", mark + 1)) {
    if (upper_case(text.substr(mark + 1, 3)) == "FCI") return mark;
  }
  return none;
}

Namelist::Namelist(LineReader& lines) : file_(lines.name()) {
  const std::vector<std::string> words = read_words(lines);
  const auto is_key = [&](std::size_t n) { return n + 1 < words.size() && words[n + 1] == "="; };
  for (std::size_t n = 0; n < words.size();) {
    const std::string& key = words[n];
    if (!is_key(n)) fail(Status::bad_input, "{}: the header has '{:.40}' before any key; write KEY=value", file_, key);
    std::vector<std::string> values;
    for (n += 2; n < words.size() && !is_key(n); ++n) values.push_back(words[n]);
    if (values_.try_emplace(key, values).first->second != values) {
      fail(Status::bad_input, "{}: the header gives {:.40} twice; remove one", file_, key);
    }
  }
}

std::vector<Size> Namelist::integers(const std::string& key) const {
  std::vector<Size> numbers;
  if (!values_.contains(key)) return numbers;
  for (const std::string_view word : values_.at(key)) {
    const auto star = word.find('*');  // Fortran writes 1,1,1 as 3*1.
    const std::optional<Size> repeats = star == none ? 1 : parse_integer(word.substr(0, star));
    const std::optional<Size> number = parse_integer(star == none ? word : word.substr(star + 1));
    if (!repeats || !number || *repeats < 1 || *repeats > most_words - std::ssize(numbers)) {
      fail(Status::bad_input, "{}: {} in the header holds '{:.40}'; write whole numbers", file_, key, word);
    }
    numbers.insert(numbers.end(), *repeats, *number);
  }
  return numbers;
}

std::optional<Size> Namelist::integer(const std::string& key) const {
  if (!values_.contains(key)) return std::nullopt;
  const std::vector<Size> numbers = integers(key);
  if (numbers.size() != 1) {
    fail(Status::bad_input, "{}: {} in the header has {} values; give one", file_, key, numbers.size());
  }
  return numbers[0];
}

bool Namelist::flag(const std::string& key) const {
  if (values_.contains(key) && values_.at(key).size() == 1) {
    const std::string& word = values_.at(key)[0];
    const char letter = word[word.starts_with('.') ? 1 : 0];
    if (letter == 'T' || letter == 'F') return letter == 'T';
  }
  return integer(key).value_or(0) != 0;
}

}  // namespace torcc
