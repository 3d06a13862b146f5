// Schedules for unequal sides. A step of node 0's blocks that uses each direction once is free of conflict when all
// nodes make it, so each of them is a matching between pieces and directions.

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <functional>
#include <map>

#include "topology/constructions.hpp"

namespace torcc {
namespace {

/// A set of places in Torus::directions().
using Ways = unsigned;

/// Gives items to directions, moving earlier items along augmenting paths to make room.
class Matching {
 public:
  struct Item {
    int name;
    Ways allowed;
  };

  explicit Matching(int directions) : items_(directions) {}

  bool offer(Item item) {
    Ways tried = 0;
    return place(item, tried);
  }
  /// How many items a direction takes.
  [[nodiscard]] int capacity() const { return capacity_; }
  void widen() { ++capacity_; }
  [[nodiscard]] const std::vector<Item>& given_to(int way) const { return items_[way]; }

 private:
  bool place(Item item, Ways& tried) {
    for (Ways left = item.allowed & ~tried; left != 0; left = item.allowed & ~tried) {
      const int way = std::countr_zero(left);
      tried |= 1U << way;
      if (std::ssize(items_[way]) < capacity_) return items_[way].push_back(item), true;
      for (Item& earlier : items_[way]) {
        if (place(earlier, tried)) return earlier = item, true;
      }
    }
    return false;
  }

  std::vector<std::vector<Item>> items_;
  int capacity_ = 1;
};

/// The directions that occur in some shortest route from node 0.
Ways towards(const Torus& torus, const std::vector<Direction>& ways, int node) {
  Ways found = 0;
  for (int way = 0; way < std::ssize(ways); ++way) {
    const int dimension = ways[way].dimension, steps = torus.steps(0, node, dimension);
    if (steps * ways[way].sign > 0 || 2 * steps == torus.side(dimension)) found |= 1U << way;
  }
  return found;
}

/// A node other than 0, with what the constructions ask of it.
struct Offset {
  int node, distance;
  Ways ways;
};

/// Among equally near ones, those with the least choice come first.
std::vector<Offset> nearest_first(const Torus& torus) {
  const std::vector<Direction> ways = torus.directions();
  std::vector<Offset> offsets;
  for (int node = 1; node < torus.size(); ++node) {
    offsets.push_back({node, torus.distance(0, node), towards(torus, ways, node)});
  }
  std::ranges::stable_sort(offsets, {}, [](const Offset& o) { return std::pair(o.distance, std::popcount(o.ways)); });
  return offsets;
}

/// Colours the edges of a bipartite graph of items and directions, with as many colours as the largest degree.
class Colouring {
 public:
  static constexpr int none = -1;

  Colouring(int colours, int directions) : item_(colours, std::vector(directions, none)) {}

  void add_edge(int item, int way) {
    int free_at_way = 0, free_at_item = 0;
    while (item_[free_at_way][way] != none) ++free_at_way;
    if (way_of(item, free_at_way) == none) {
      item_[free_at_way][way] = item;
      return;
    }
    while (way_of(item, free_at_item) != none) ++free_at_item;
    exchange_along_path(way, free_at_item, free_at_way);
    item_[free_at_item][way] = item;
  }

  /// For each colour, each direction's item.
  [[nodiscard]] const std::vector<std::vector<int>>& items() const { return item_; }

 private:
  [[nodiscard]] int way_of(int item, int colour) const {
    const auto found = std::ranges::find(item_[colour], item);
    return found == item_[colour].end() ? none : static_cast<int>(found - item_[colour].begin());
  }

  void exchange_along_path(int start, int first, int second) {
    std::vector<int> path;
    for (int way = start; way != none; way = item_[first][way] == none ? none : way_of(item_[first][way], second)) {
      path.push_back(way);
    }
    for (const int way : path) std::swap(item_[first][way], item_[second][way]);
  }

  std::vector<std::vector<int>> item_;
};

/// Whether the blocks that go exactly half way round some ring are odd in number, so that they must be halved to load
/// both ways alike.
bool has_odd_ties(const Torus& torus) {
  return std::ranges::any_of(torus.sides(), [&](int k) { return k > 2 && k % 2 == 0 && torus.size() / k % 2 == 1; });
}

/// The hops of every piece of node 0's blocks, as places in directions(). Ties go up and down in turn.
std::vector<std::vector<int>> balanced_routes(const Torus& torus, int pieces) {
  const std::vector<Direction> ways = torus.directions();
  std::vector<int> tie_sign(torus.dimensions(), -1);
  std::vector<std::vector<int>> routes(torus.size() * pieces);
  for (int item = 0; item < std::ssize(routes); ++item) {
    for (int dimension = 0; dimension < torus.dimensions(); ++dimension) {
      int steps = torus.steps(0, item / pieces, dimension);
      if (steps > 1 && 2 * steps == torus.side(dimension)) steps *= tie_sign[dimension] *= -1;
      const auto way = std::ranges::find(ways, Direction{dimension, steps < 0 ? -1 : 1}) - ways.begin();
      routes[item].insert(routes[item].end(), std::abs(steps), static_cast<int>(way));
    }
  }
  return routes;
}

/// A block of a scatter, with the hops that it has yet to make, last first.
struct Packet {
  int target, at;
  std::vector<Direction> hops;
};

/// Through the dimensions in cyclic order, beginning with `first`.
Packet packet_for(const Torus& torus, int target, Direction first) {
  Packet packet{target, 0, {}};
  for (int turn = torus.dimensions() - 1; turn >= 0; --turn) {
    const int dimension = (first.dimension + turn) % torus.dimensions(), steps = torus.steps(0, target, dimension);
    packet.hops.insert(packet.hops.end(), std::abs(steps),
                       turn == 0 ? first : Direction{dimension, steps < 0 ? -1 : 1});
  }
  return packet;
}

/// Gives each block its first link: turn by turn, the farthest blocks that can have a link each.
std::vector<Packet> packets_of_scatter(const Torus& torus) {
  const std::vector<Direction> ways = torus.directions();
  std::vector<Offset> waiting = nearest_first(torus);
  std::ranges::stable_sort(waiting, std::greater(), &Offset::distance);
  std::vector<Packet> packets;
  while (!waiting.empty()) {
    Matching turn(static_cast<int>(ways.size()));
    std::erase_if(waiting, [&](const Offset& offset) { return turn.offer({offset.node, offset.ways}); });
    for (int way = 0; way < std::ssize(ways); ++way) {
      for (const auto& item : turn.given_to(way)) packets.push_back(packet_for(torus, item.name, ways[way]));
    }
  }
  return packets;
}

}  // namespace

Schedule tree_broadcast(const Torus& torus) {
  Schedule schedule{Collective::broadcast, torus};
  schedule.steps.resize(torus.diameter());
  for (int node = 1; node < torus.size(); ++node) {
    const std::vector<Direction> route = torus.route(0, node);
    schedule.steps[route.size() - 1].push_back({torus.moved(node, route.back().dimension, -route.back().sign), node});
  }
  return schedule;
}

// The nodes at one distance are matched together, so that each distance becomes one merged round. A piece for each
// direction lets them share the links evenly.
Schedule general_allgather(const Torus& torus) {
  const std::vector<Direction> ways = torus.directions();
  const int degree = static_cast<int>(ways.size()), pieces = degree;
  std::vector layers(torus.diameter(), Matching(degree));
  for (const Offset& offset : nearest_first(torus)) {
    Matching& layer = layers[offset.distance - 1];
    for (int piece = 0; piece < pieces; ++piece) {
      while (!layer.offer({offset.node * pieces + piece, offset.ways})) layer.widen();
    }
  }
  Schedule schedule{Collective::allgather, torus, Invariance::shift, pieces};
  for (const Matching& layer : layers) {
    auto step = schedule.steps.insert(schedule.steps.end(), layer.capacity(), ScheduleStep());
    for (int way = 0; way < degree; ++way) {
      for (int turn = 0; turn < std::ssize(layer.given_to(way)); ++turn) {
        const int item = layer.given_to(way)[turn].name, node = item / pieces;
        step[turn].push_back({torus.moved(node, ways[way].dimension, -ways[way].sign), node, 0, 0, item % pieces});
      }
    }
  }
  return schedule;
}

Schedule general_scatter(const Torus& torus) {
  Schedule schedule{Collective::scatter, torus};
  for (std::vector<Packet> packets = packets_of_scatter(torus); !packets.empty();) {
    std::map<int, Packet*> served;  // Each link takes the packet with the most hops left.
    for (Packet& packet : packets) {
      Packet*& first = served[torus.link(packet.at, packet.hops.back())];
      if (first == nullptr || first->hops.size() < packet.hops.size()) first = &packet;
    }
    ScheduleStep& step = schedule.steps.emplace_back();
    for (const auto& [link, packet] : served) {
      step.push_back({packet->at, torus.neighbour(packet->at, packet->hops.back()), 0, packet->target});
      packet->at = step.back().to;
      packet->hops.pop_back();
    }
    std::erase_if(packets, [](const Packet& packet) { return packet.hops.empty(); });
  }
  return schedule;
}

// Hops commute, so a piece may make its own in any order: a colour is a step.
Schedule general_all_to_all(const Torus& torus) {
  const std::vector<Direction> ways = torus.directions();
  const int pieces = has_odd_ties(torus) ? 2 : 1;
  const std::vector<std::vector<int>> routes = balanced_routes(torus, pieces);
  std::vector<int> load(ways.size());
  for (const auto& route : routes) {
    for (const int way : route) ++load[way];
  }
  Colouring colouring(std::max(std::ranges::max(load), torus.diameter()), static_cast<int>(ways.size()));
  for (int item = 0; item < std::ssize(routes); ++item) {
    for (const int way : routes[item]) colouring.add_edge(item, way);
  }
  Schedule schedule{Collective::all_to_all, torus, Invariance::shift, pieces};
  std::vector<int> at(routes.size());
  for (const std::vector<int>& items : colouring.items()) {
    ScheduleStep& step = schedule.steps.emplace_back();
    for (int way = 0; way < std::ssize(ways); ++way) {
      const int item = items[way];
      if (item == Colouring::none) continue;
      step.push_back({at[item], torus.neighbour(at[item], ways[way]), 0, item / pieces, item % pieces});
      at[item] = step.back().to;
    }
  }
  return schedule;
}

}  // namespace torcc
