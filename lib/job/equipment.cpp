#include "job/equipment.hpp"

#include <unistd.h>

#include <cstdlib>

#include "device/device.hpp"
#include "device/open.hpp"
#include "engine/device_processor.hpp"
#include "job/calibration_file.hpp"
#include "job/placing.hpp"
#include "store/direct_file.hpp"
#include "store/scratch.hpp"

namespace torcc {
namespace {

namespace fs = std::filesystem;

constexpr Size supposed_device_bytes = 80'000'000'000;
/// The rest is left for checkpoints and for other users.
constexpr double share_of_scratch = 0.8;

void check_backend(const Settings& settings, int ranks) {
  if (settings.backend != Backend::threads || ranks == 1) return;
  fail(Status::bad_input,
       "backend = threads runs on one rank, not {}; start one rank with OMP_NUM_THREADS threads, or set backend = rma",
       ranks);
}

/// The root decides, as a launcher may not pass TORCC_CALIBRATION to all ranks.
void take_rates(const World& world, const Settings& settings, Resources& resources) {
  resources.calibrated = world.any(world.is_root() && settings.calibration);
  if (!resources.calibrated) return;
  world.agree([&] {
    if (world.is_root()) resources.rates = read_calibration(*settings.calibration);
  });
  world.broadcast_value(resources.rates);
}

Network network_of(const Rates& rates) {
  return {rates.link_latency, rates.link_bytes_per_second, rates.message_seconds, rates.memory_bytes_per_second};
}

/// TMPDIR, unless it lies in memory. A fault in it is reported when it is inspected.
std::string disk_for_temporaries() {
  const char* folder = std::getenv("TMPDIR");
  return folder == nullptr || is_in_memory(folder) ? "" : folder;
}

/// How many ranks draw on a folder's free space: those of a node, or all that see a file which the root makes there.
int ranks_sharing(const World& world, const fs::path& folder) {
  if (world.nodes() == 1) return world.size();
  std::string probe = folder / ".torcc-XXXXXX";
  if (world.is_root()) close(mkstemp(probe.data()));
  std::string name = fs::path(probe).filename();
  world.broadcast(name);
  std::error_code ignored;
  const auto seeing = static_cast<int>(world.sum(fs::exists(folder / name, ignored) ? 1 : 0));
  if (world.is_root()) fs::remove(probe, ignored);
  return std::max(seeing, world.most_ranks_on_a_node());
}

/// Counts the ranks that share it, unless that is given.
Scratch find_scratch(const World& world, const Settings& settings, std::optional<int> sharing_ranks = {}) {
  Scratch scratch;
  if (settings.storage == Storage::memory) return scratch;
  ScratchFolder found;
  try {
    world.agree([&] { found = inspect_scratch(scratch.folder = scratch_folder(settings)); });
  } catch (const Error& error) {
    scratch.fault = error.what();
    return scratch;
  }
  if (!sharing_ranks) sharing_ranks = ranks_sharing(world, scratch.folder);
  scratch.bytes_per_rank = static_cast<Size>(share_of_scratch * world.min(found.free_bytes) / *sharing_ranks);
  scratch.is_memory = world.any(found.is_memory);
  return scratch;
}

void open_device(const World& world, const Settings& settings, Resources& resources) {
  resources.device = open_gpus(world, settings.device_memory);
  resources.device_name = resources.device->name();
  resources.device_bytes = world.min(resources.device->capacity());
  resources.device_host_bytes = device_host_bytes;
}

}  // namespace

fs::path scratch_folder(const Settings& settings) {
  if (settings.scratch) return *settings.scratch;
  if (const std::string temporary = disk_for_temporaries(); !temporary.empty()) return temporary;
  std::error_code gone;
  return settings.job.has_parent_path() ? settings.job.parent_path() : fs::current_path(gone);
}

Resources equip(const World& world, const Settings& settings) {
  check_backend(settings, world.size());
  Resources resources = claim_resources(world, settings.memory);
  take_rates(world, settings, resources);
  if (settings.torus) {
    resources.placement = std::make_shared<Placement>(
        place_ranks(world, *settings.torus, settings.torus_map.value_or(""), network_of(resources.rates)));
  }
  if (settings.cuda) open_device(world, settings, resources);
  resources.scratch = find_scratch(world, settings);
  if (!resources.scratch.fault.empty() && (settings.scratch || settings.storage == Storage::disk)) {
    throw Error(Status::bad_input, resources.scratch.fault);
  }
  return resources;
}

Resources suppose_equipment(const World& world, const Settings& settings, Resources resources) {
  check_backend(settings, resources.ranks);
  take_rates(world, settings, resources);
  if (settings.torus) {
    resources.placement = std::make_shared<Placement>(
        Placement::filled(*settings.torus, resources.ranks, resources.ranks_per_node, network_of(resources.rates)));
  }
  if (settings.cuda) {
    resources.device_name = "cuda";
    resources.device_bytes = settings.device_memory.value_or(supposed_device_bytes);
    resources.device_host_bytes = device_host_bytes;
  }
  // The job's folder is shared by all nodes; any other is supposed to be each node's own.
  const bool is_local = settings.scratch || !disk_for_temporaries().empty();
  resources.scratch = find_scratch(world, settings, is_local ? resources.ranks_per_node : resources.ranks);
  // A login node need not have the compute nodes' folder.
  if (!resources.scratch.fault.empty() && settings.storage == Storage::disk) {
    resources.scratch = {resources.scratch.folder, INT64_MAX / most_ranks};
  }
  return resources;
}

}  // namespace torcc
