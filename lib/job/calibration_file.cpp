#include "job/calibration_file.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/process.hpp"
#include "job/keys.hpp"
#include "job/paths.hpp"
#include "kernel/blas_info.hpp"

namespace torcc {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr const char* format_name = "torcc-calibration";
constexpr int format_version = 1;
constexpr Size largest_file = Size{1} << 20;

Json parse(const fs::path& path) {
  std::string text(largest_file + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  if (file) file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) fail(Status::bad_input, "it cannot be read: {}", std::strerror(errno));
  if (file.gcount() > largest_file) fail(Status::bad_input, "it is larger than 1 MiB");
  text.resize(file.gcount());
  if (text.find('\0') != std::string::npos) fail(Status::bad_input, "it is UTF-16, or no text at all");
  const auto shallow = [](int depth, Json::parse_event_t, Json&) { return depth < 8; };
  Json document = Json::parse(text, shallow, false);
  if (document.is_discarded()) fail(Status::bad_input, "it is not valid JSON");
  if (!document.is_object() || document["format"] != format_name) {
    fail(Status::bad_input, "its format is not {}", format_name);
  }
  return document;
}

double number(const Json& value, const std::string& name, double least, double most) {
  if (value.is_number() && value >= least && value <= most) return value;
  fail(Status::bad_input, "{} must be a number from {:g} to {:g}", name, least, most);
}

void read_rate(const std::string& name, const Json& value, Rates& rates) {
  std::vector<std::string_view> names;
  for (const Rate& rate : all_rates()) {
    if (names.emplace_back(rate.name) != name) continue;
    rates.*rate.value = number(value, name, rate.least, rate.most);
    return;
  }
  const std::string shown = Json(name.substr(0, 100)).dump(-1, ' ', true, Json::error_handler_t::replace);
  fail(Status::bad_input, "{} is no rate, and the nearest is {}", shown, nearest(shown, names));
}

void read_reductions(Json& section, ReductionRates& rates) {
  if (!section.is_object()) fail(Status::bad_input, "reductions must be an object");
  rates.team_seconds = number(section["team_seconds"], "reductions.team_seconds", 0, 10);
  for (const Technique technique : all_techniques) {
    Json& stored = section[name_of(technique)];
    for (const auto& [curve_name, member] : technique_curves) {
      CostCurve& curve = rates.techniques[static_cast<int>(technique)].*member;
      const std::string name = fmt::format("reductions.{}.{}", name_of(technique), curve_name);
      if (!stored.is_object() || !stored[curve_name].is_array() || stored[curve_name].size() != curve.size()) {
        fail(Status::bad_input, "{} must be a list of {} numbers", name, curve.size());
      }
      for (std::size_t n = 0; n < curve.size(); ++n) curve[n] = number(stored[curve_name][n], name, 0, 10);
    }
  }
}

Rates rates_of(Json document) {
  if (document["version"] != format_version) {
    fail(Status::bad_input, "its version is not {}, the one that this torcc reads", format_version);
  }
  if (!document["rates"].is_object()) fail(Status::bad_input, "it has no object called rates");
  Rates rates;
  for (const auto& item : document["rates"].items()) read_rate(item.key(), item.value(), rates);
  if (document.contains("reductions")) read_reductions(document["reductions"], rates.reductions);
  return rates;
}

/// No measurement is good for more.
double rounded(double value) { return std::stod(fmt::format("{:.3e}", value)); }

Json reductions_of(const ReductionRates& rates) {
  Json section{{"team_seconds", rounded(rates.team_seconds)}};
  for (const Technique technique : all_techniques) {
    for (const auto& [name, member] : technique_curves) {
      for (const double value : rates.techniques[static_cast<int>(technique)].*member) {
        section[name_of(technique)][name].push_back(rounded(std::clamp(value, 0.0, 10.0)));
      }
    }
  }
  return section;
}

}  // namespace

void Calibration::set(double Rates::*rate, double value) {
  const Rate& known = *std::ranges::find(all_rates(), rate, &Rate::value);
  rates.*rate = std::clamp(value, known.least, known.most);
  measured.push_back(rate);
}

Rates read_calibration(const fs::path& path) {
  try {
    return rates_of(parse(path));
  } catch (const Error& error) {
    fail(Status::bad_input, "calibration file {}: {}; write it afresh with torcc calibrate, or set calibration = off",
         path.string(), error.what());
  }
}

void check_calibration_path(const fs::path& path) {
  std::error_code absent;
  if (!fs::exists(path, absent)) {
    if (fs::is_directory(fs::absolute(path, absent).parent_path(), absent)) return;
    fail(Status::bad_input, "the folder of {} does not exist; make it, or name another file with -o", path.string());
  }
  try {
    if (!fs::is_regular_file(path, absent)) fail(Status::bad_input, "it is a folder or a device");
    if (fs::file_size(path, absent) > 0) parse(path);
  } catch (const Error& error) {
    fail(Status::bad_input, "{} is in the way, and is no calibration: {}; move it, or name another file with -o",
         path.string(), error.what());
  }
}

void write_calibration(const Calibration& calibration, const fs::path& path) {
  const Resources& resources = calibration.resources;
  Json document{{"format", format_name}, {"version", format_version}};
  document["machine"] = {{"hostname", host_name()},  {"blas", blas_name()},          {"ranks", resources.ranks},
                         {"nodes", resources.nodes}, {"threads", resources.threads}, {"device", resources.device_name}};
  for (const Rate& rate : all_rates()) {
    if (std::ranges::count(calibration.measured, rate.value) == 0) continue;
    document["rates"][rate.name] = rounded(calibration.rates.*rate.value);
  }
  if (!calibration.reduction_trials.empty()) document["reductions"] = reductions_of(calibration.rates.reductions);
  for (const ReductionTrial& trial : calibration.reduction_trials) {
    document["reduction_trials"].push_back({{"technique", name_of(trial.technique)},
                                            {"elements", trial.shape.elements},
                                            {"run", trial.load.run},
                                            {"predicted_seconds", rounded(trial.predicted_seconds)},
                                            {"seconds", rounded(trial.seconds)}});
  }
  if (const int cause = replace_file(path, document.dump(1, ' ', false, Json::error_handler_t::replace) + '\n')) {
    fail(Status::failed, "cannot write {}: {}; name another file with -o", path.string(), std::strerror(cause));
  }
}

}  // namespace torcc
