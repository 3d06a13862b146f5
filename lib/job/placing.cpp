#include "job/placing.hpp"

#include <array>

#include "io/torus_map.hpp"
#include "job/resources.hpp"

namespace torcc {

Placement place_ranks(const World& world, const Torus& torus, const std::filesystem::path& map, Network network) {
  struct Home {
    int first_rank = 0;
    std::array<char, 256> host{};
  } mine;
  while (world.place_on_node(mine.first_rank) != 0) ++mine.first_rank;
  host_name().copy(mine.host.data(), mine.host.size() - 1);
  const std::vector<Home> homes = world.gather(std::vector{mine});

  std::vector<int> node_of_rank(world.size());
  std::vector<std::string> hosts;
  for (int rank = 0; rank < world.size(); ++rank) {
    const bool is_first = homes[rank].first_rank == rank;
    node_of_rank[rank] = is_first ? static_cast<int>(hosts.size()) : node_of_rank[homes[rank].first_rank];
    if (is_first) hosts.emplace_back(homes[rank].host.data());
  }
  if (map.empty()) return Placement::in_order(torus, std::move(node_of_rank), network);

  std::vector<int> positions;
  world.agree([&] {
    if (world.is_root()) positions = read_torus_map(map, torus, hosts);
  });
  world.broadcast(positions);
  return {torus, std::move(node_of_rank), std::move(positions), network};
}

}  // namespace torcc
