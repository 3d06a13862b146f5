#include "engine/triple_device.hpp"

#include "engine/triple_orbits.hpp"
#include "engine/triple_recipe.hpp"
#include "plan/triple_device_memory.hpp"

namespace torcc::triple {
namespace {

using Scope = Recipe::Scope;
using Task = kernels::TripleEnergy::Task;

/// A batch of small products runs at about this share of the speed of one large one.
constexpr double batch_speed = 0.6;
/// The sum over slices is serial.
constexpr Size most_slices = 512;
constexpr std::size_t most_recipes = 8;
/// Random numbers are drawn for many cells at once, as the host has to wait for them.
constexpr Size draws = Size{1} << 16;

/// A recipe, with its table on the device while there is room.
struct PlacedRecipe : Recipe {
  using Recipe::Recipe;
  DeviceCache::Piece piece{std::ssize(table)};
};

/// The line of a panel at which a task's matrix begins.
Size first_line(const Recipe::Side& side, const PanelLayout& panel, std::size_t sector, Pair pair) {
  Size line = 0;
  for (int n = 0; n < 2; ++n) {
    const int letter = side.side.outer[n];
    if (letter == 0 || letter == 1) line += pair[letter] * panel.lines_per_value(sector, n);
  }
  return line;
}

}  // namespace

class DeviceCells::State {
 public:
  State(Engine& engine, const Form& form, const Buffers& buffers, Device& device)
      : form_(form),
        sizes_(form, buffers, device.capacity()),
        cache_(device),
        values_(cache_.reserve((sizes_.y_elements + sizes_.x_elements) * width(buffers.precision)), buffers.precision),
        parts_(reserve_sums(sizes_.parts)),
        results_{reserve_sums(most_tasks * lane_count), reserve_sums(most_tasks * lane_count)},
        panels_(engine, form, buffers, cache_) {}

  std::function<std::vector<double>()> start(const Cell& cell, const std::vector<Size>& tasks) {
    const std::vector<Pair> all = form_.grid().pairs(cell.tiles);
    std::vector<Pair> pairs;
    pairs.reserve(tasks.size());
    for (const Size task : tasks) pairs.push_back(all[task - cell.tasks.begin]);
    std::swap(results_[0], results_[1]);
    queue(cell, pairs, static_cast<double>(pairs.size()) >= batch_speed * static_cast<double>(all.size()));
    return [this, tiles = cell.tiles, pairs, results = results_[0], ready = channel().mark()] {
      std::vector<Lanes> sums(pairs.size());
      channel().download(Reals(results).bytes, Reals(sums[0].data()).bytes, std::ssize(sums) * sizeof(Lanes), ready);
      std::vector<double> values(pairs.size());
      for (std::size_t n = 0; n < pairs.size(); ++n) values[n] = task_value(form_, tiles, pairs[n], sums[n]);
      return values;
    };
  }

  double random_number(std::uint64_t seed, Size task) {
    const std::pair wanted(seed, task / draws * draws);
    if (drawn_from_ != wanted) {
      drawn_.resize(std::min(draws, form_.grid().task_count() - wanted.second));
      channel().draw(seed, wanted.second, drawn_);
      drawn_from_ = wanted;
    }
    return drawn_[task % draws];
  }

  [[nodiscard]] double assembly_flops() const { return panels_.flops(); }

 private:
  Channel& channel() { return cache_.channel(); }
  double* reserve_sums(Size count) { return reinterpret_cast<double*>(cache_.reserve(count * real_bytes)); }

  PlacedRecipe& recipe_of(const Cell& cell, Scope scope) {
    const std::pair key(Recipe::shape_of(form_, cell), scope);
    if (recipes_.size() == most_recipes && !recipes_.contains(key)) recipes_.clear();
    return recipes_.try_emplace(key, form_, cell, scope, sizes_.y_elements).first->second;
  }

  void queue(const Cell& cell, std::span<const Pair> pairs, bool is_dense) {
    const bool is_whole = is_dense && recipe_of(cell, Scope::cell).elements <= sizes_.x_elements;
    PlacedRecipe& recipe = recipe_of(cell, is_whole ? Scope::cell : Scope::task);
    for (const Recipe::Copy& copy : recipe.copies)
      panels_.copy(copy.operand.panel(form_, cell.tiles), values_ + copy.offset);
    if (is_whole) multiply(recipe, cell.tiles, {});
    const Size room = is_whole ? most_tasks : sizes_.x_elements / std::max<Size>(recipe.elements, 1);
    TORCC_ASSERT(room > 0);
    in_pieces(std::ssize(pairs), std::min(room, channel().largest_table() / Size{sizeof(Task)}), [&](Range batch) {
      const auto some = pairs.subspan(batch.begin, batch.size());
      if (!is_whole) multiply(recipe, cell.tiles, some);
      add_up(recipe, tasks_of(cell.tiles, some, is_whole), results_[0] + batch.begin * lane_count);
    });
    panels_.drop_copies();
  }

  /// For each of some tasks or, if there are none, for the whole cell.
  void multiply(const Recipe& recipe, const Three& tiles, std::span<const Pair> pairs) {
    for (const Recipe::Product& product : recipe.products) {
      const std::size_t sector = product.sector;
      const PanelLayout scalars = product.scalars.panel(form_, tiles);
      const PanelLayout vectors = product.vectors.panel(form_, tiles);
      const Size stride = scalars.stride(sector);
      DeviceCache::Lease lease(cache_);
      Gemm gemm{.m = product.rows,
                .n = product.columns,
                .k = scalars.depth(sector),
                .a = {panels_.fetch(scalars, lease) + scalars.offset(sector), stride},
                .b = {panels_.fetch(vectors, lease) + vectors.offset(sector), stride, true},
                .c = {values_ + product.offset, product.stride},
                .batch = static_cast<int>(pairs.size())};
      if (!pairs.empty()) {
        std::vector<std::byte*> origins(3 * pairs.size());
        for (std::size_t n = 0; n < pairs.size(); ++n) {
          origins[n] = (gemm.a.data + first_line(product.scalars, scalars, sector, pairs[n]) * stride).bytes;
          origins[pairs.size() + n] =
              (gemm.b.data + first_line(product.vectors, vectors, sector, pairs[n]) * stride).bytes;
          origins[2 * pairs.size() + n] = (gemm.c.data + static_cast<Size>(n) * recipe.elements).bytes;
        }
        gemm.origins = channel().table<std::byte*>(origins);
        gemm.a.stride *= scalars.lines_per_row();
      }
      channel().gemm(gemm);
    }
  }

  [[nodiscard]] std::vector<Task> tasks_of(const Three& tiles, std::span<const Pair> pairs, bool is_whole) const {
    const auto lanes = static_cast<std::uint32_t>(form_.grid().tiles()[tiles[2]].range.size());
    std::vector<Task> tasks;
    for (const Pair& pair : pairs) {
      const std::array outer{static_cast<std::uint32_t>(pair[0]), static_cast<std::uint32_t>(pair[1])};
      const std::array in_batch{static_cast<std::uint32_t>(tasks.size()), 0U};
      tasks.push_back({is_whole ? outer : in_batch, outer, lanes, lane_levels(form_, tiles, pair)});
    }
    return tasks;
  }

  void add_up(PlacedRecipe& recipe, const std::vector<Task>& tasks, double* sums) {
    DeviceCache::Lease lease(cache_);
    const bool has_room = recipe.table.empty() || lease.add(recipe.piece, recipe.table.data());
    TORCC_ASSERT(has_room);
    const Size lanes = std::ssize(tasks) * lane_count;
    kernels::TripleEnergy kernel = recipe.kernel;
    kernel.tasks = channel().table<Task>(tasks);
    kernel.task_count = static_cast<int>(tasks.size());
    kernel.orbits = reinterpret_cast<const kernels::TripleEnergy::Orbit*>(recipe.piece.data());
    kernel.sources = reinterpret_cast<const kernels::Source*>(kernel.orbits + kernel.orbit_count);
    kernel.values = values_.bytes;
    kernel.is_fp32 = values_.precision == Precision::fp32;
    kernel.slices = static_cast<int>(std::min({sizes_.parts / lanes, most_slices, Size{kernel.orbit_count}}));
    kernel.parts = parts_;
    channel().launch(kernel, kernel.slices * lanes);
    channel().launch(kernels::Sums{parts_, kernel.slices, 1, lanes, sums}, lanes);
  }

  const Form& form_;
  DeviceBuffers sizes_;
  DeviceCache cache_;
  Reals values_;
  double* parts_;
  std::array<double*, 2> results_;  ///< Of the latest start, and of the one before.
  DevicePanels panels_;
  std::map<std::pair<std::vector<Size>, Scope>, PlacedRecipe> recipes_;
  std::optional<std::pair<std::uint64_t, Size>> drawn_from_;
  std::vector<double> drawn_;
};

DeviceCells::DeviceCells(Engine& engine, const Form& form, const Buffers& buffers, Device& device)
    : state_(std::make_unique<State>(engine, form, buffers, device)) {}

DeviceCells::~DeviceCells() = default;

std::function<std::vector<double>()> DeviceCells::start(const Cell& cell, const std::vector<Size>& tasks) {
  return state_->start(cell, tasks);
}

double DeviceCells::random_number(std::uint64_t seed, Size task) { return state_->random_number(seed, task); }

double DeviceCells::assembly_flops() const { return state_->assembly_flops(); }

}  // namespace torcc::triple
