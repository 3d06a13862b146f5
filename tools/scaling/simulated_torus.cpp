#include "scaling/simulated_torus.hpp"

#include <xbt/log.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <simgrid/s4u/Actor.hpp>
#include <simgrid/s4u/Barrier.hpp>
#include <simgrid/s4u/Comm.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Exec.hpp>
#include <simgrid/s4u/Host.hpp>
#include <simgrid/s4u/Link.hpp>
#include <simgrid/s4u/Mailbox.hpp>
#include <simgrid/s4u/NetZone.hpp>
#include <unordered_map>

#include "core/error.hpp"
#include "scaling/sampling.hpp"

namespace torcc::scaling {
namespace {

namespace s4u = simgrid::s4u;

constexpr double finest_precision = 1e-9;
constexpr int coarsest = 15;

/// A phase as it is replayed: its bytes and operations are scaled by the weight.
struct Sample {
  const LinePhase* phase = nullptr;
  double weight = 1;
  bool ends_in_barrier = false;
  std::vector<std::vector<Chain>> chains_by_rank;
  std::vector<std::vector<std::pair<std::size_t, Message>>> gets_by_owner;  ///< With the number of their chain.

  Sample(const LinePhase& whole, double times, int ranks)
      : phase(&whole), weight(times), chains_by_rank(ranks), gets_by_owner(ranks) {
    for (const Chain& chain : whole.chains) {
      for (auto& own : chains_by_rank) own.emplace_back();
      for (const Burst& burst : chain) add(burst);
    }
  }

 private:
  void add(const Burst& burst) {
    for (auto& own : chains_by_rank) own.back().push_back({burst.one_sided});
    for (Message message : burst.messages) {
      message.bytes = static_cast<Size>(static_cast<double>(message.bytes) * weight);
      chains_by_rank[message.to].back().back().messages.push_back(message);
      if (burst.one_sided) {
        gets_by_owner[message.from].emplace_back(chains_by_rank[0].size() - 1, message);
      } else {
        chains_by_rank[message.from].back().back().messages.push_back(message);
      }
    }
  }
};

/// Phases with arithmetic hide their messages and the others do not, so each kind is sampled by itself.
std::vector<Sample> samples_of(const Transfers& transfers, const std::vector<double>& bounds, int count, int ranks) {
  std::array<std::vector<double>, 2> weights;
  for (const bool computes : {false, true}) {
    std::vector<double> costs = bounds;
    for (std::size_t n = 0; n < costs.size(); ++n) costs[n] *= transfers[n].flops.empty() != computes ? 1 : 0;
    weights[computes] = sample_weights(costs, count);
  }
  std::vector<Sample> samples;
  for (std::size_t n = 0; n < transfers.size(); ++n) {
    if (const double weight = weights[0][n] + weights[1][n]; weight > 0) {
      samples.emplace_back(transfers[n], weight, ranks);
    }
    if (transfers[n].ends_in_barrier && !samples.empty()) samples.back().ends_in_barrier = true;
  }
  return samples;
}

}  // namespace

double Cost::busiest_link_bytes() const { return bytes_by_link.empty() ? 0 : std::ranges::max(bytes_by_link); }

Cost& Cost::operator+=(const Cost& more) {
  for (double Cost::*part : {&Cost::seconds, &Cost::compute_seconds, &Cost::link_seconds, &Cost::bound_seconds,
                             &Cost::flops, &Cost::bytes, &Cost::hop_bytes}) {
    this->*part += more.*part;
  }
  bytes_by_link.resize(std::max(bytes_by_link.size(), more.bytes_by_link.size()));
  for (std::size_t link = 0; link < more.bytes_by_link.size(); ++link) bytes_by_link[link] += more.bytes_by_link[link];
  return *this;
}

struct SimulatedTorus::Simulation {
  Simulation(const Placement& where, double speed) : placement(where), node_flops(speed), ranks(where.ranks()) {
    xbt_log_control_set("xbt_cfg.threshold:warning");
    // Plain max-min sharing of each link's full bandwidth, with none of the corrections that imitate TCP.
    for (const char* setting : {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:1e30",
                                "contexts/stack-size:256", "contexts/guard-size:0"}) {
      s4u::Engine::set_config(setting);
    }
    const Torus& torus = placement.torus();
    std::vector<s4u::Host*> nodes(torus.size());
    const auto add_node = [&](s4u::NetZone* zone, const std::vector<unsigned long>&, unsigned long number) {
      nodes[number] = zone->create_host(std::to_string(number), node_flops)->seal();
      return std::pair(nodes[number]->get_netpoint(), static_cast<simgrid::kernel::routing::NetPoint*>(nullptr));
    };
    // SimGrid's first dimension runs fastest.
    s4u::create_torus_zone("torus", nullptr, {torus.sides().rbegin(), torus.sides().rend()},
                           s4u::ClusterCallbacks(add_node), placement.network().bandwidth, placement.network().latency,
                           s4u::Link::SharingPolicy::SPLITDUPLEX)
        ->seal();
    engine.seal_platform();
    for (int rank = 0; rank < ranks; ++rank) hosts.push_back(nodes[placement.position_of(rank)]);
    for (const s4u::Link* link : engine.get_all_links()) link_numbers.try_emplace(link, link_numbers.size());
    routes.resize(Size{ranks} * ranks);
    s4u::Link::on_communication_state_change_cb([this](auto&, auto) { count_flows(-1); });
  }

  /// Each event makes SimGrid share out the links among all flows again. While there are many, events are merged over
  /// longer times; the last flows, which decide when a phase ends, get the full precision.
  void count_flows(int more) {
    flows += more;
    const int wanted = std::clamp(flows / (4 * ranks), 1, coarsest);
    if (wanted != coarseness) set_precision(wanted);
  }

  void set_precision(int times) {
    coarseness = times;
    s4u::Engine::set_config("surf/precision", std::max(coarseness * precision, finest_precision));
  }

  const std::vector<int>& route(int from, int to) {
    std::vector<int>& numbers = routes[Size{from} * ranks + to];
    if (numbers.empty()) {
      std::vector<s4u::Link*> links;
      hosts[from]->route_to(hosts[to], links, nullptr);
      for (const s4u::Link* link : links) numbers.push_back(link_numbers.at(link));
    }
    return numbers;
  }

  Cost count(const Burst& burst) {
    Cost cost{.bytes_by_link = std::vector<double>(link_numbers.size())};
    for (const Message& message : burst.messages) {
      const auto bytes = static_cast<double>(message.bytes);
      cost.bytes += bytes;
      for (const int link : route(message.from, message.to)) cost.bytes_by_link[link] += bytes;
    }
    cost.hop_bytes = std::reduce(cost.bytes_by_link.begin(), cost.bytes_by_link.end());
    cost.link_seconds = cost.busiest_link_bytes() / placement.network().bandwidth;
    return cost;
  }

  Cost count(const LinePhase& phase) {
    Cost cost{.flops = std::reduce(phase.flops.begin(), phase.flops.end())};
    if (!phase.flops.empty()) cost.compute_seconds = std::ranges::max(phase.flops) / node_flops;
    double longest = 0;
    for (const Chain& chain : phase.chains) {
      cost.link_seconds = 0;
      for (const Burst& burst : chain) cost += count(burst);
      longest = std::max(longest, cost.link_seconds);
    }
    cost.link_seconds = std::max(longest, cost.busiest_link_bytes() / placement.network().bandwidth);
    cost.bound_seconds = std::max(cost.compute_seconds, cost.link_seconds);
    return cost;
  }

  /// By dissemination, with each message over the whole diameter.
  [[nodiscard]] double barrier_seconds() const {
    const auto rounds = static_cast<int>(std::bit_width(static_cast<unsigned>(ranks - 1)));
    return rounds * placement.torus().diameter() * placement.network().latency;
  }

  double on_every_rank(double least_precision, const std::function<void(int)>& body) {
    precision = least_precision;
    flows = 0;
    set_precision(1);
    const double start = s4u::Engine::get_clock();
    int finished = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      s4u::Actor::create("rank", hosts[rank], [&, rank] {
        body(rank);
        ++finished;
      });
    }
    engine.run();
    TORCC_ASSERT(finished == ranks);  // After a deadlock SimGrid only logs it.
    return s4u::Engine::get_clock() - start;
  }

  s4u::Mailbox* mailbox(std::size_t chain, const Message& message, bool one_sided) {
    const std::size_t key = ((2 * chain + (one_sided ? 1 : 0)) * ranks + message.from) * ranks + message.to;
    s4u::Mailbox*& known = mailboxes[key];
    if (known == nullptr) known = s4u::Mailbox::by_name(std::to_string(key));
    return known;
  }

  /// Offers all that others will get from a rank, so that each get starts when it is made. SimGrid's own one-sided
  /// transfers take time with the square of their number.
  void offer(const std::vector<Sample>& samples, int rank) {
    std::vector<s4u::CommPtr> offered;
    for (const Sample& sample : samples) {
      for (const auto& [chain, message] : sample.gets_by_owner[rank]) {
        offered.push_back(mailbox(chain, message, true)->put_async(this, message.bytes));
      }
    }
    s4u::Comm::wait_all(offered);
  }

  void run_chain(const Chain& chain, std::size_t number, int rank) {
    void* payload = nullptr;
    for (const Burst& burst : chain) {
      std::vector<s4u::CommPtr> started;
      for (const Message& message : burst.messages) {
        if (message.to == rank) count_flows(1);
        s4u::Mailbox* box = mailbox(number, message, burst.one_sided);
        started.push_back(message.from == rank ? box->put_async(this, message.bytes) : box->get_async(&payload));
      }
      s4u::Comm::wait_all(started);
    }
  }

  void run_sample(const Sample& sample, int rank) {
    const std::vector<Chain>& chains = sample.chains_by_rank[rank];
    const double flops = sample.phase->flops.empty() ? 0 : sample.phase->flops[rank] * sample.weight;
    const s4u::ExecPtr arithmetic = flops > 0 ? s4u::this_actor::exec_async(flops) : nullptr;
    std::vector<s4u::ActorPtr> helpers;
    for (std::size_t n = 1; n < chains.size(); ++n) {
      helpers.push_back(s4u::Actor::create("chain", hosts[rank], [&, n] { run_chain(chains[n], n, rank); }));
    }
    if (!chains.empty()) run_chain(chains[0], 0, rank);
    for (const s4u::ActorPtr& helper : helpers) helper->join();
    if (arithmetic) arithmetic->wait();
  }

  s4u::Engine engine{"torcc-simulate"};
  Placement placement;
  double node_flops;
  int ranks;
  double precision = 0;
  int flows = 0, coarseness = 1;
  std::vector<s4u::Host*> hosts;  ///< By rank.
  std::unordered_map<const s4u::Link*, int> link_numbers;
  std::vector<std::vector<int>> routes;
  std::unordered_map<std::size_t, s4u::Mailbox*> mailboxes;
};

SimulatedTorus::SimulatedTorus(const Placement& placement, double node_flops)
    : simulation_(std::make_unique<Simulation>(placement, node_flops)) {}

SimulatedTorus::~SimulatedTorus() = default;

Cost SimulatedTorus::replay(const Transfers& transfers, const Fidelity& fidelity) {
  Simulation& simulation = *simulation_;
  Cost total;
  std::vector<double> bounds;
  for (const LinePhase& phase : transfers) {
    const Cost cost = simulation.count(phase);
    bounds.push_back(cost.bound_seconds);
    total += cost;
  }
  if (fidelity.samples == 0) return total;

  total.seconds = static_cast<double>(std::ranges::count(transfers, true, &LinePhase::ends_in_barrier)) *
                  simulation.barrier_seconds();
  const std::vector<Sample> samples = samples_of(transfers, bounds, fidelity.samples, simulation.ranks);
  if (samples.empty()) return total;
  const double typical = total.bound_seconds / static_cast<double>(samples.size());
  const s4u::BarrierPtr barrier = s4u::Barrier::create(simulation.ranks);
  total.seconds += simulation.on_every_rank(fidelity.resolution * typical, [&](int rank) {
    s4u::Actor::create("owner", simulation.hosts[rank], [&, rank] { simulation.offer(samples, rank); });
    for (const Sample& sample : samples) {
      simulation.run_sample(sample, rank);
      if (sample.ends_in_barrier) barrier->wait();
    }
  });
  return total;
}

Cost SimulatedTorus::drain(const std::function<std::optional<double>(int rank)>& claim) {
  Simulation& simulation = *simulation_;
  Cost cost;
  const auto ask = [&](int rank) {
    if (rank != 0) {
      s4u::Comm::sendto(simulation.hosts[rank], simulation.hosts[0], sizeof(Size));
      s4u::Comm::sendto(simulation.hosts[0], simulation.hosts[rank], sizeof(Size));
    }
    return claim(rank);
  };
  cost.seconds = simulation.barrier_seconds() + simulation.on_every_rank(0, [&](int rank) {
    while (const auto flops = ask(rank)) {
      cost.flops += *flops;
      s4u::this_actor::execute(*flops);
    }
  });
  cost.compute_seconds = cost.flops / simulation.ranks / simulation.node_flops;
  return cost;
}

}  // namespace torcc::scaling
