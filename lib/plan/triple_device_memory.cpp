#include "plan/triple_device_memory.hpp"

#include <algorithm>

#include "device/kernels.hpp"
#include "device/open.hpp"

namespace torcc::triple {
namespace {

/// Fills the largest GPUs a few times over.
constexpr Size most_parts = Size{1} << 19;
/// Offsets to products are 32-bit.
constexpr Size most_elements = Size{1} << 31;
/// Five pieces are in use at once while a panel is assembled, and they may lie so that the gaps between are of no use.
constexpr Size pieces_of_room = 9;

}  // namespace

std::vector<Contribution> plain_contributions(const Form& form, bool of_x) {
  std::vector<Contribution> plain;
  for (const Contribution& part : form.contributions()) {
    if (part.of_x != of_x) continue;
    plain.push_back({part.vectors, part.scalars, part.weight, of_x});
    if (!part.partner) continue;
    plain.push_back({*part.partner, part.scalars, part.weight, of_x});
    plain.back().scalars.inner[0] = part.vectors.inner[0];
  }
  return plain;
}

DeviceBuffers::DeviceBuffers(const Form& form, const Buffers& on_host, Size bytes) {
  const Grid& grid = form.grid();
  const Size edge = grid.longest_chunk();
  const Size tile = grid.tiles().empty() ? 0 : grid.tiles()[0].range.size();
  const Size size = orbit_size(form.sum());
  const bool is_one_chunk = grid.chunks().size() == 1;
  const std::vector<Contribution> of_x = plain_contributions(form, true);
  const std::vector<Contribution> of_y = plain_contributions(form, false);

  for (const int operand : {of_y[0].vectors.operand, of_y[0].scalars.operand}) {
    y_elements += on_host.panels[operand].least * on_host.panels[operand].slot_elements;
  }
  y_elements = round_up(y_elements, lane_count);
  const Size of_task = std::ssize(of_x) * (is_one_chunk ? 1 : size) * edge * edge * (edge * tile + row_multiple);

  const Size orbits = is_one_chunk ? edge * (edge + 1) * (edge + 2) / 6 : edge * edge * edge;
  const Size table = orbits * (1 + size * (std::ssize(of_x) + 2 * std::ssize(of_y))) * Size{sizeof(kernels::Source)};
  Size piece = std::max({table / real_bytes, on_host.read, on_host.defined_box});
  for (const PoolSize& pool : on_host.panels) {
    piece = std::max(piece, pool.slot_elements + tile * tile * edge * edge * row_multiple);
  }

  parts = most_tasks * lane_count;
  least_bytes = (y_elements + of_task + 3 * parts + pieces_of_room * round_up(piece, 32)) * real_bytes + 4096;
  const Size spare = std::max<Size>(0, bytes - least_bytes);
  parts = std::min(most_parts, parts + spare / 16 / real_bytes);
  x_elements = std::min({of_task * tile * tile, of_task + spare / 2 / width(on_host.precision), most_elements});
}

void DeviceBuffers::require(const Form& form, const Buffers& on_host, Size bytes) {
  const Size least = DeviceBuffers(form, on_host, bytes).least_bytes;
  if (least > bytes) refuse_device_memory("(T)", least, bytes);
}

}  // namespace torcc::triple
