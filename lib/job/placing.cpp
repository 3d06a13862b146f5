#include "job/placing.hpp"

#include <array>

#include "core/process.hpp"
#include "io/torus_map.hpp"

namespace torcc {

Placement place_ranks(const World& world, const Torus& torus, const std::filesystem::path& map, Network network) {
  std::vector<int> node_of_rank = world.node_of_each_rank();
  if (map.empty()) return Placement::in_order(torus, std::move(node_of_rank), network);

  std::array<char, 256> host{};
  host_name().copy(host.data(), host.size() - 1);
  const auto host_of_rank = world.gather(std::vector(1, host));
  std::vector<std::string> hosts(world.nodes());
  for (int rank = 0; rank < world.size(); ++rank) hosts[node_of_rank[rank]] = host_of_rank[rank].data();

  std::vector<int> positions;
  world.agree([&] {
    if (world.is_root()) positions = read_torus_map(map, torus, hosts);
  });
  world.broadcast(positions);
  return {torus, std::move(node_of_rank), std::move(positions), network};
}

}  // namespace torcc
