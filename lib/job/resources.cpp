#include "job/resources.hpp"

#include <hwloc.h>
#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "core/number.hpp"
#include "core/process.hpp"
#include "kernel/blas_info.hpp"

namespace torcc {
namespace {

namespace fs = std::filesystem;

constexpr Size kibibyte = 1024, mebibyte = kibibyte * kibibyte;

std::optional<double> environment_number(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? parse_real(text) : std::nullopt;
}

/// The positive number that is word `place` of a file; "max" and -1, which mean no limit, give nothing.
std::optional<double> limit_in(const fs::path& file, int place = 0) {
  std::ifstream stream(file);
  std::string word;
  for (int n = 0; n <= place; ++n) stream >> word;
  const std::optional<double> number = parse_real(word);
  return stream && number > 0 ? number : std::nullopt;
}

/// From a file of lines like "MemTotal: 123 kB"; 0 if it has no such line.
Size kernel_figure(const char* file, const std::string& name) {
  std::ifstream stream(file);
  std::string word;
  while (stream >> word && word != name + ':') continue;
  Size kibibytes = 0;
  stream >> kibibytes;
  return kibibytes * kibibyte;
}

void tighten(std::optional<double>& limit, std::optional<double> other) {
  if (other && (!limit || other < limit)) limit = other;
}

void tighten_by_group(CgroupLimits& limits, const fs::path& group) {
  for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    tighten(limits.bytes, limit_in(group / file));
  }
  const auto quota = [&](std::optional<double> time, std::optional<double> period) {
    if (time && period) tighten(limits.cpus, *time / *period);
  };
  quota(limit_in(group / "cpu.max"), limit_in(group / "cpu.max", 1));
  quota(limit_in(group / "cpu.cfs_quota_us"), limit_in(group / "cpu.cfs_period_us"));
}

using Cores = std::bitset<2048>;

/// Physical cores, as a second hardware thread adds nothing to a matrix product.
Cores usable_cores() {
  hwloc_topology_t topology = nullptr;
  hwloc_topology_init(&topology);
  hwloc_topology_load(topology);
  hwloc_cpuset_t allowed = hwloc_bitmap_alloc();
  hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_PROCESS);
  // With OMP_PLACES, OpenMP has already bound the process to the first of them.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> processors(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, processors.data());
    for (const int processor : processors) hwloc_bitmap_set(allowed, processor);
  }
  Cores cores;
  const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  for (hwloc_obj_t core = hwloc_get_obj_by_depth(topology, depth, 0); core != nullptr; core = core->next_cousin) {
    // Logical numbers differ between ranks with different cpusets.
    if (hwloc_bitmap_intersects(core->cpuset, allowed) != 0) {
      cores.set(hwloc_bitmap_first(core->complete_cpuset) % cores.size());
    }
  }
  hwloc_bitmap_free(allowed);
  hwloc_topology_destroy(topology);
  return cores;
}

/// The cores of each rank on this host. MPI may count a host as several nodes.
std::vector<Cores> cores_of_neighbours(const World& world, const Cores& mine) {
  struct Claim {
    std::size_t host;
    Cores cores;
  };
  const std::size_t host = std::hash<std::string>()(host_name());
  std::vector<Cores> neighbours;
  for (const Claim& claim : world.gather(std::vector<Claim>{{host, mine}})) {
    if (claim.host == host) neighbours.push_back(claim.cores);
  }
  return neighbours;
}

/// Each core is divided among the ranks that may use it.
double fair_share(const Cores& mine, const std::vector<Cores>& neighbours) {
  double share = 0;
  for (std::size_t core = 0; core < mine.size(); ++core) {
    if (mine[core]) share += 1.0 / std::ranges::count_if(neighbours, [&](const Cores& other) { return other[core]; });
  }
  return std::min(share, cgroup_limits().cpus.value_or(HUGE_VAL) / std::ssize(neighbours)) + 1e-6;
}

int threads_for(double cores) {
  const char* asked = std::getenv("OMP_NUM_THREADS");
  return asked != nullptr && *asked != 0 ? omp_get_max_threads() : std::max(1, static_cast<int>(cores));
}

std::optional<double> slurm_memory() {
  std::optional<double> mebibytes = environment_number("SLURM_MEM_PER_NODE");
  const std::optional<double> per_cpu = environment_number("SLURM_MEM_PER_CPU");
  const std::optional<double> cpus = environment_number("SLURM_CPUS_ON_NODE");
  if (!mebibytes && per_cpu && cpus) mebibytes = *per_cpu * *cpus;
  return mebibytes > 0 ? std::optional(*mebibytes * mebibyte) : std::nullopt;  // 0 stands for the whole node.
}

struct Ceiling {
  double bytes = 0;
  std::string source;
};

/// A margin is left for the launcher and the kernel. Free memory counts only if the user names no ceiling.
Ceiling host_ceiling(bool mind_free_memory) {
  Ceiling ceiling{0.9 * kernel_figure("/proc/meminfo", "MemTotal"), "the node's memory"};
  const auto lower = [&](std::optional<double> bytes, const char* source) {
    if (bytes && 0.95 * *bytes < ceiling.bytes) ceiling = {0.95 * *bytes, source};
  };
  lower(slurm_memory(), "Slurm's allocation");
  lower(cgroup_limits().bytes, "the cgroup's limit");
  if (mind_free_memory) lower(kernel_figure("/proc/meminfo", "MemAvailable"), "the node's free memory");
  return ceiling;
}

/// The memory that a node's ranks share lies in files there, and a full one kills them with SIGBUS.
double shared_memory_room() {
  std::error_code absent;
  return static_cast<double>(fs::space("/dev/shm", absent).available);
}

}  // namespace

Size Resources::process_bytes() const {
  // Measured with MPICH and OpenBLAS, and rounded up. Each rank knows every other's share of every product.
  constexpr Size libraries = 28 * mebibyte, per_rank = 13 * mebibyte, per_thread = 7 * mebibyte;
  constexpr Size per_peer = 64 * kibibyte, growth = 4 * mebibyte;
  const Size at_start =
      std::max(libraries + ranks_per_node * per_rank, ranks_per_node * (measured_rank_bytes + growth));
  return at_start + ranks_per_node * (threads * per_thread + ranks * per_peer + device_host_bytes);
}

Resources Resources::on_nodes(int count) const {
  Resources other = *this;
  other.nodes = count;
  other.ranks = count * ranks_per_node;
  other.placement = nullptr;
  return other;
}

CgroupLimits cgroup_limits(const fs::path& root) {
  CgroupLimits limits;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    std::istringstream fields(line);
    std::string number;
    std::string controllers;
    std::string group;
    std::getline(std::getline(std::getline(fields, number, ':'), controllers, ':'), group);
    fs::path folder = root / "sys/fs/cgroup" / controllers;
    tighten_by_group(limits, folder);
    for (const fs::path& part : fs::path(group).relative_path()) tighten_by_group(limits, folder /= part);
  }
  return limits;
}

Resources claim_resources(const World& world, std::optional<Size> memory) {
  const Cores cores = usable_cores();
  const std::vector<Cores> neighbours = cores_of_neighbours(world, cores);
  const double share = fair_share(cores, neighbours);
  const int threads = threads_for(share);
  omp_set_num_threads(threads);
  Resources resources{world.size(), world.nodes(), world.most_ranks_on_a_node(), static_cast<int>(world.max(threads))};
  resources.oversubscribed = world.any(threads > share);

  // Every rank gets the same budget, so the node that has least for each of its ranks decides.
  const auto least_per_node = [&](double host_bytes) {
    return world.min(host_bytes * resources.ranks_per_node / std::ssize(neighbours));
  };
  Ceiling ceiling = host_ceiling(!memory);
  ceiling.bytes = least_per_node(ceiling.bytes);
  world.broadcast(ceiling.source);
  if (memory && *memory <= ceiling.bytes) ceiling = {static_cast<double>(*memory), "the memory key"};
  resources.memory = static_cast<Size>(ceiling.bytes);
  resources.memory_source = ceiling.source;
  const double room = least_per_node(shared_memory_room());
  if (resources.ranks_per_node > 1 && room < ceiling.bytes) resources.shared_memory = static_cast<Size>(room);
  resources.measured_rank_bytes = static_cast<Size>(world.max(kernel_figure("/proc/self/smaps_rollup", "Pss")));
  resources.gemm_rate = world.sum(measure_gemm_rate()) / world.size();
  return resources;
}

Resources suppose_resources(int ranks, std::optional<int> ranks_per_node, std::optional<int> threads,
                            std::optional<Size> memory) {
  const Cores cores = usable_cores();
  Resources resources{ranks};
  const int room_for = std::max(1, static_cast<int>(cores.count()) / threads.value_or(1));
  resources.ranks_per_node = std::min(ranks, ranks_per_node.value_or(room_for));
  resources.nodes = static_cast<int>(ceil_div(ranks, resources.ranks_per_node));
  resources.threads = threads.value_or(threads_for(fair_share(cores, std::vector(resources.ranks_per_node, cores))));
  const Ceiling ceiling = memory ? Ceiling{static_cast<double>(*memory), "the memory key"} : host_ceiling(true);
  resources.memory = static_cast<Size>(ceiling.bytes);
  resources.memory_source = ceiling.source;
  omp_set_num_threads(1);  // This machine may have fewer cores than that one.
  resources.gemm_rate = measure_gemm_rate() * resources.threads;
  return resources;
}

std::optional<ForeignLauncher> foreign_launcher(const World& world) {
  // In this order, as MPICH's launcher starts its proxies through srun, whose variables the ranks then inherit.
  constexpr std::array<std::pair<const char*, const char*>, 3> launchers{
      {{"PMI_SIZE", "PMI_RANK"},
       {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
       {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}}};
  for (const auto& [size_name, rank_name] : launchers) {
    const std::optional<double> size = environment_number(size_name);
    if (!size) continue;
    if (*size <= 1 || world.size() > 1) break;
    return ForeignLauncher{
        fmt::format("the launcher started {:g} processes ({}), but each is alone in its MPI world; use the launcher of "
                    "the MPI that torcc was built with (on Debian, mpiexec.mpich), or srun --mpi=pmi2",
                    *size, size_name),
        environment_number(rank_name).value_or(0) == 0};
  }
  return std::nullopt;
}

}  // namespace torcc
