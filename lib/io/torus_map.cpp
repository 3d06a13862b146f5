#include "io/torus_map.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/error.hpp"
#include "core/number.hpp"
#include "core/text.hpp"
#include "io/line_reader.hpp"

namespace torcc {
namespace {

struct Entry {
  int position;
  Size line;
};
/// By host name in lower case.
using Entries = std::map<std::string, std::vector<Entry>>;

std::vector<std::string_view> fields_of(std::string_view line) {
  return split_words(line.substr(0, line.find('#')), " \t\r,;:|()[]\"'");
}

bool is_number(std::string_view field) { return parse_real(field).has_value(); }

/// A title or the columns' names, and not an entry with a faulty coordinate.
bool is_heading(const Torus& torus, std::span<const std::string_view> fields) {
  if (std::ssize(fields) == torus.dimensions() + 1) return std::ranges::none_of(fields, is_number);
  return fields.size() < 2 || !is_number(fields[1]);
}

int position_from(const LineReader& reader, const Torus& torus, std::span<const std::string_view> fields) {
  const bool has_remark = std::ssize(fields) > torus.dimensions() && !is_number(fields[torus.dimensions()]);
  if (std::ssize(fields) != torus.dimensions() && !has_remark) {
    reader.refuse(fmt::format("torus {} needs a host name and {} coordinates on each line, but {} follow the name",
                              torus.text(), torus.dimensions(), fields.size()));
  }
  std::vector<int> coordinates;
  for (int dimension = 0; dimension < torus.dimensions(); ++dimension) {
    const double value = parse_real(fields[dimension]).value_or(-1);
    if (value < 0 || value >= torus.side(dimension) || value != std::floor(value)) {
      reader.refuse(fmt::format("after the host name, coordinate {} must be a whole number from 0 to {} in torus {}",
                                dimension + 1, torus.side(dimension) - 1, torus.text()));
    }
    coordinates.push_back(static_cast<int>(value));
  }
  return torus.node_at(coordinates);
}

Entries read_entries(const std::filesystem::path& path, const Torus& torus) {
  Entries entries;
  LineReader reader(path);
  Size number = 0;
  while (const auto line = reader.next()) {
    ++number;
    if (line->find('\0') != std::string_view::npos) reader.refuse("is not plain text; save the map as UTF-8");
    const std::vector<std::string_view> fields = fields_of(*line);
    if (fields.empty() || (entries.empty() && is_heading(torus, fields))) continue;
    const int position = position_from(reader, torus, std::span(fields).subspan(1));
    std::vector<Entry>& known = entries[lower_case(fields[0])];
    if (std::ranges::count(known, position, &Entry::position) == 0) known.push_back({position, number});
  }
  return entries;
}

/// The entries of a host's own name, or else of the one name that differs from it by a domain.
const std::vector<Entry>* entries_of(const Entries& entries, const std::string& host) {
  for (const std::string& name : {host, host.substr(0, host.find('.'))}) {
    if (const auto found = entries.find(name); found != entries.end()) return &found->second;
  }
  const auto begin = entries.lower_bound(host + '.'), end = entries.lower_bound(host + static_cast<char>('.' + 1));
  return std::distance(begin, end) == 1 ? &begin->second : nullptr;
}

}  // namespace

std::vector<int> read_torus_map(const std::filesystem::path& path, const Torus& torus,
                                const std::vector<std::string>& host_of_node) {
  const Entries entries = read_entries(path, torus);
  std::map<std::string, std::vector<int>> nodes_of_host;
  for (int node = 0; node < std::ssize(host_of_node); ++node) nodes_of_host[host_of_node[node]].push_back(node);
  std::vector<int> positions(host_of_node.size());
  for (const auto& [host, nodes] : nodes_of_host) {
    const std::vector<Entry>* listed = entries_of(entries, lower_case(host));
    if (listed == nullptr) {
      fail(Status::bad_input,
           "{} does not list {}, a host of this job; add a line with that name and its {} coordinates", path.string(),
           host, torus.dimensions());
    }
    if (listed->size() > 1 && listed->size() != nodes.size()) {
      fail(Status::bad_input, "{}, line {}: {} has other coordinates on line {}; keep one line for each node",
           path.string(), (*listed)[1].line, host, (*listed)[0].line);
    }
    for (Size turn = 0; turn < std::ssize(nodes); ++turn)
      positions[nodes[turn]] = (*listed)[turn % listed->size()].position;
  }
  return positions;
}

}  // namespace torcc
