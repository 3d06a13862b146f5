#include "plan/locality.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "plan/stage_plan.hpp"

namespace torcc {
namespace {

constexpr Size sampled_pieces = 16;
/// A copy is pulled again once its tensor has changed, which is after about so many lines have read it.
constexpr double reads_of_a_copy = 8;

struct Owners {
  double blocks = 0, other_ranks = 0, other_nodes = 0;
};

Owners owners_of(const ProductPlan& product, Role role, int rank, const StagePlan& plan) {
  const std::vector<PanelTask>& tasks = product.tasks(rank);
  const int ranks_per_node = plan.machine().ranks_per_node;
  Owners owners;
  for (Size n = 0; n < sampled_pieces && !tasks.empty(); ++n) {
    const PanelTask& task = tasks[n * std::ssize(tasks) / sampled_pieces];
    if (task.brick.empty()) continue;
    const auto [down, across] = product.form().sectors[task.sector].sides(role, task.brick);
    const Size piece = scattered(n, down.groups.size() * across.groups.size());
    for (const MatrixTerm& term : product.form().of(role).terms[0]) {
      const Tensor& tensor = term.term.tensor;
      const Block block = term.block(down.axis->group(down.groups.begin + piece / across.groups.size()),
                                     across.axis->group(across.groups.begin + piece % across.groups.size()));
      const std::optional<Derivation> source = tensor.shape().derive(block);
      if (!source || (role == Role::result && source->stored != block)) continue;
      const int owner = plan.distributions().of(tensor.shape()).place(source->stored).owner;
      ++owners.blocks;
      if (owner != rank) ++owners.other_ranks;
      if (owner / ranks_per_node == rank / ranks_per_node) continue;
      owners.other_nodes += role == Role::result ? 1 : uncopied_share(tensor, plan);
    }
  }
  return owners;
}

}  // namespace

Locality locality_of(const ProductPlan& product, int rank, const StagePlan& plan) {
  Locality locality;
  for (const Role role : all_roles) {
    const bool may_differ = role == Role::result ? plan.machine().ranks > 1 : plan.machine().has_nodes();
    if (!may_differ || (role == Role::right && product.definition())) continue;
    const Owners owners = owners_of(product, role, rank, plan);
    locality.remote[static_cast<int>(role)] = owners.other_nodes / std::max(owners.blocks, 1.0);
    if (role == Role::result) locality.leaving = owners.other_ranks / std::max(owners.blocks, 1.0);
  }
  return locality;
}

double uncopied_share(const Tensor& tensor, const StagePlan& plan) {
  if (std::ranges::count(plan.replicated(), tensor) == 0) return 1;
  double wanted = 1;
  for (const Tensor& copied : plan.replicated()) {
    wanted += static_cast<double>(plan.distributions().of(copied.shape()).largest_part() * width(copied.precision()));
  }
  const double covered = std::min(1.0, static_cast<double>(plan.replica_bytes()) / wanted / (plan.machine().ranks - 1));
  return 1 - covered * (1 - 1 / reads_of_a_copy);
}

Size scattered(Size n, Size total) {
  const double place = std::fmod(0.31 + std::numbers::phi * static_cast<double>(n), 1);
  return static_cast<Size>(place * static_cast<double>(total));
}

double pieces_in(const std::pair<Side, Side>& sides) {
  return static_cast<double>(sides.first.groups.size() * sides.second.groups.size());
}

double elements_in(const Sector& sector, const std::pair<Side, Side>& sides) {
  double elements = 0;
  for (const Parity parity : sector.parities) {
    elements += static_cast<double>(sides.first.axis->size(sides.first.groups, parity)) *
                static_cast<double>(sides.second.axis->size(sides.second.groups, parity));
  }
  return elements;
}

}  // namespace torcc
