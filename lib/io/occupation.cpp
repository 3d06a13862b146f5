#include "io/occupation.hpp"

#include <algorithm>

#include "core/number.hpp"
#include "core/text.hpp"
#include "io/integrals.hpp"

namespace torcc {
namespace {

Range parse_run(std::string_view word) {
  const auto dash = word.find('-');
  const std::optional<Size> first = parse_integer(word.substr(0, dash));
  const std::optional<Size> last = dash == std::string_view::npos ? first : parse_integer(word.substr(dash + 1));
  if (!first || !last || *first < 1 || *last < *first || *last > most_orbitals) {
    fail(
        Status::bad_input,
        "occupation: '{:.40}' is not an orbital or a range of them; write alpha / beta, counted from 1, as 1-3,7 / 1,2",
        word);
  }
  return {*first, *last + 1};
}

std::vector<Size> parse_list(std::string_view text) {
  std::vector<Size> orbitals;
  std::vector<bool> listed(most_orbitals + 1);
  for (const std::string_view word : split_words(text, ", \t")) {
    const Range run = parse_run(word);
    for (Size orbital = run.begin; orbital < run.end; ++orbital) {
      if (listed[orbital]) fail(Status::bad_input, "occupation: orbital {} is in one list twice; remove one", orbital);
      listed[orbital] = true;
      orbitals.push_back(orbital);
    }
  }
  return orbitals;
}

}  // namespace

std::optional<OrbitalLists> parse_occupation(std::string_view text) {
  if (text.find_first_not_of(" \t") == std::string_view::npos) return std::nullopt;
  const auto slash = text.find('/');
  const std::vector<Size> alpha = parse_list(text.substr(0, slash));
  return OrbitalLists{alpha, slash == std::string_view::npos ? alpha : parse_list(text.substr(slash + 1))};
}

Occupation to_occupation(const OrbitalLists& lists, Size orbitals, Size electrons) {
  if (std::ssize(lists[0]) + std::ssize(lists[1]) != electrons) {
    fail(Status::bad_input, "occupation: it lists {} alpha and {} beta electrons, but the file has {} in all",
         lists[0].size(), lists[1].size(), electrons);
  }
  Occupation occupation;
  for (const int spin : {0, 1}) {
    occupation[spin].resize(orbitals);
    for (const Size orbital : lists[spin]) {
      if (orbital > orbitals) {
        fail(Status::bad_input, "occupation: it lists orbital {}, but the file has {} in each spin", orbital, orbitals);
      }
      occupation[spin][orbital - 1] = 1;
    }
  }
  return occupation;
}

std::string list_orbitals(const std::vector<int>& occupation) {
  std::string text;
  const auto start = occupation.begin();
  for (auto first = std::ranges::find(occupation, 1); first != occupation.end();) {
    const auto end = std::find(first, occupation.end(), 0);
    text += fmt::format("{}{}", text.empty() ? "" : ",", first - start + 1);
    if (end - first > 1) text += fmt::format("-{}", end - start);
    first = std::find(end, occupation.end(), 1);
  }
  return text;
}

std::string list_orbitals(const Occupation& occupation) {
  std::string alpha = list_orbitals(occupation[0]);
  if (occupation[0] == occupation[1]) return alpha;
  const std::string beta = list_orbitals(occupation[1]);
  return alpha + (beta.empty() ? " /" : " / ") + beta;
}

}  // namespace torcc
