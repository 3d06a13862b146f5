#pragma once

#include <nlohmann/json.hpp>

#include "job/results.hpp"

namespace torcc {

// For the two files that write the results.

using Json = nlohmann::ordered_json;

template <class Item, class Convert>
Json list_of(const std::vector<Item>& items, Convert convert) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

inline Json with_traffic(Json entry, const Traffic& traffic) {
  for (const auto& [name, count] : traffic_counts) entry[name] = traffic.*count;
  return entry;
}

/// The choices, the memory and `extras.plan`.
void add_plan(Json& extras, const JobPlan& plan, const Results& results);

}  // namespace torcc
