#include <boost/program_options.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/units.hpp"
#include "scaling/replay.hpp"

namespace torcc::scaling {
namespace {

namespace po = boost::program_options;
using Json = nlohmann::ordered_json;

/// The table of routes grows with the square of the nodes.
constexpr int most_nodes = 4096;

po::options_description options() {
  po::options_description all(
      "Plans CCSD and (T) for a torus, replays their transfers in SimGrid, and prints the result as JSON.\nOptions");
  const auto whole = [](Size usual) { return po::value<Size>()->default_value(usual); };
  const auto real = [](double usual) { return po::value<double>()->default_value(usual, fmt::format("{:g}", usual)); };
  const auto text = [](const char* usual) { return po::value<std::string>()->default_value(usual); };
  // clang-format off
  all.add_options()
      ("occupied", whole(80), "correlated occupied orbitals")
      ("virtual", whole(1080), "virtual orbitals")
      ("auxiliary", whole(2820), "auxiliary functions")
      ("torus", text("4x4x4"), "the nodes")
      ("flops", real(3e12), "of a node, each second")
      ("memory", text("256GB"), "of a node")
      ("bandwidth", real(2e9), "of a link in each direction, in bytes a second")
      ("latency", real(1e-6), "of a link, in seconds")
      ("shuffle", po::value<Size>(), "put the ranks on random nodes, with this seed")
      ("samples", whole(5), "phases of each kind that are timed in a line; with 0, bytes are only counted")
      ("resolution", real(0.01), "merge events that are closer than this share of a phase")
      ("plan-only", "give the planner's figures, and replay nothing")
      ("ccsd-only", "leave out (T)")
      ("help", "show this");
  // clang-format on
  return all;
}

template <class Number>
Number within(const po::variables_map& given, const char* name, Number least, Number most) {
  const auto value = given[name].as<Number>();
  if (!(least <= value && value <= most)) fail(Status::bad_input, "--{} must be from {} to {}", name, least, most);
  return value;
}

Scenario scenario_of(const po::variables_map& given) {
  Scenario scenario{within<Size>(given, "occupied", 1, 300),
                    within<Size>(given, "virtual", 1, 3000),
                    within<Size>(given, "auxiliary", 1, 20000),
                    Torus::parse(given["torus"].as<std::string>()),
                    {within(given, "latency", 1e-9, 1.0), within(given, "bandwidth", 1e3, 1e15)},
                    within(given, "flops", 1e6, 1e15)};
  if (scenario.torus.size() > most_nodes) fail(Status::bad_input, "--torus may have at most {} nodes", most_nodes);
  const auto bytes = parse_bytes(given["memory"].as<std::string>());
  if (!bytes) fail(Status::bad_input, "--memory needs a size with its unit, such as 256GB");
  scenario.node_bytes = *bytes;
  if (given.count("shuffle") > 0) scenario.seed = given["shuffle"].as<Size>();
  if (given.count("plan-only") == 0) {
    scenario.fidelity = {static_cast<int>(within<Size>(given, "samples", 0, 1'000'000)),
                         within(given, "resolution", 0.0, 0.1)};
  }
  scenario.with_triples = given.count("ccsd-only") == 0;
  return scenario;
}

Json json_of(const Cost& cost, bool timed) {
  return {{"seconds", timed ? Json(cost.seconds) : Json()},
          {"compute_seconds", cost.compute_seconds},
          {"link_seconds", cost.link_seconds},
          {"bound_seconds", cost.bound_seconds},
          {"flops", cost.flops},
          {"bytes", cost.bytes},
          {"hop_bytes", cost.hop_bytes},
          {"busiest_link_bytes", cost.busiest_link_bytes()}};
}

Json json_of(const Outcome& outcome, bool timed) {
  Json json{{"plan",
             {{"fits", outcome.fits},
              {"least_node_bytes", outcome.floor_bytes},
              {"node_bytes", outcome.planned_bytes},
              {"flops", outcome.flops},
              {"remote_bytes", outcome.remote_bytes},
              {"seconds", outcome.seconds ? Json(*outcome.seconds) : Json()}}},
            {"simulated", nullptr},
            {"lines", Json::array()}};
  Cost total;
  for (const auto& [text, cost] : outcome.lines) {
    json["lines"].emplace_back(Json{{"text", text}}).update(json_of(cost, timed));
    total += cost;
  }
  if (!outcome.lines.empty()) json["simulated"] = json_of(total, timed);
  return json;
}

void simulate(const Scenario& scenario) {
  const auto [ccsd, triples] = replay(scenario);
  const bool timed = scenario.fidelity && scenario.fidelity->samples > 0;
  const Json json{{"torus", scenario.torus.text()},
                  {"nodes", scenario.torus.size()},
                  {"placement", scenario.seed ? "random" : "embedded"},
                  {"ccsd", json_of(ccsd, timed)},
                  {"triples", triples ? json_of(*triples, timed) : Json()}};
  std::cout << json.dump(2) << '\n';
}

int complain(const std::exception& error) {
  std::cerr << "torcc-simulate: " << error.what() << '\n';
  return static_cast<int>(Status::bad_input);
}

}  // namespace
}  // namespace torcc::scaling

int main(int count, char** arguments) {
  using namespace torcc::scaling;
  try {
    const po::options_description known = options();
    po::variables_map given;
    po::store(po::command_line_parser(count, arguments).options(known).positional({}).run(), given);
    given.count("help") > 0 ? void(std::cout << known) : simulate(scenario_of(given));
  } catch (const po::error& error) {
    return complain(error);
  } catch (const torcc::Error& error) {
    return complain(error);
  }
}
