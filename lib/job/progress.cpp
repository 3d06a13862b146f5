#include "job/progress.hpp"

namespace torcc {
namespace {

using checkpoint::Table;
using checkpoint::Tables;

constexpr Size any = -1, history_columns = 6;
constexpr std::array spin_names{"alpha", "beta"};

Table reals(std::vector<double> values) { return {{std::ssize(values)}, std::move(values)}; }

template <class Integer>
Table integers(const std::vector<Integer>& values) {
  return {{std::ssize(values)}, {values.begin(), values.end()}, true};
}

Table to_table(const CorrelationEnergy& energy) {
  return reals({energy.same_spin, energy.opposite_spin, energy.singles});
}

Table to_table(const std::vector<Iteration>& history) {
  Table table{{std::ssize(history), history_columns}};
  for (const Iteration& step : history) {
    table.values.insert(table.values.end(), {step.energy, step.energy_change, step.step_norm,
                                             8.0 * width(step.precision), step.seconds, step.flops});
  }
  return table;
}

Table to_table(const std::vector<Element>& elements, int order) {
  Table table{{std::ssize(elements), order + 1}};
  for (const Element& element : elements) {
    table.values.insert(table.values.end(), element.coordinates.begin(), element.coordinates.begin() + order);
    table.values.push_back(element.value);
  }
  return table;
}

const Table& find(const Tables& tables, std::string_view name, std::initializer_list<Size> shape) {
  const auto found = tables.find(std::string(name));
  const auto fits = [](Size wanted, Size extent) { return wanted == any || wanted == extent; };
  if (found != tables.end() && std::ranges::equal(shape, found->second.shape, fits)) return found->second;
  fail(Status::bad_input, "the checkpoint's table /{} is missing or has the wrong shape", name);
}

CorrelationEnergy read_energy(const Tables& tables, const std::string& name) {
  const std::vector<double>& parts = find(tables, name, {3}).values;
  return {parts[0], parts[1], parts[2]};
}

std::vector<Iteration> read_history(const Tables& tables) {
  const Table& table = find(tables, "ccsd/history", {any, history_columns});
  std::vector<Iteration> history;
  for (Size n = 0; n < table.shape[0]; ++n) {
    const double* row = &table.values[n * history_columns];
    history.push_back({row[0], row[1], row[2], row[3] == 32 ? Precision::fp32 : Precision::fp64, row[4], row[5]});
  }
  return history;
}

std::vector<Element> read_elements(const Tables& tables, const std::string& name, int order) {
  const Table& table = find(tables, name, {any, order + 1});
  std::vector<Element> elements(table.shape[0]);
  const double* next = table.values.data();
  for (Element& element : elements) {
    for (int mode = 0; mode < order; ++mode) element.coordinates[mode] = static_cast<Size>(*next++);
    element.value = *next++;
  }
  return elements;
}

OrbitalSet read_orbitals(const Tables& tables, const std::string& spin) {
  const Table& rotation = find(tables, spin + "/rotation", {any, any});
  const Size count = rotation.shape[0];
  const std::vector<double>& irreps = find(tables, spin + "/irreps", {count}).values;
  const std::vector<double>& counts = find(tables, spin + "/counts", {2}).values;
  OrbitalSet set{Matrix(count, rotation.shape[1]), find(tables, spin + "/energies", {count}).values,
                 std::vector<int>(irreps.begin(), irreps.end()), static_cast<Size>(counts[0]),
                 static_cast<Size>(counts[1])};
  set.rotation.values = rotation.values;
  return set;
}

}  // namespace

Tables to_tables(const Progress& progress) {
  Tables tables;
  for (std::size_t spin = 0; spin < progress.orbitals->spins.size(); ++spin) {
    const OrbitalSet& set = progress.orbitals->spins[spin];
    const std::string name = spin_names[spin];
    tables[name + "/rotation"] = {{set.rotation.rows, set.rotation.columns}, set.rotation.values};
    tables[name + "/energies"] = reals(set.energies);
    tables[name + "/irreps"] = integers(set.irreps);
    tables[name + "/counts"] = integers(std::vector{set.frozen, set.occupied});
  }
  tables["mp2/energy"] = to_table(*progress.mp2);
  if (progress.orbitals->full_mp2) tables["mp2/full_energy"] = to_table(*progress.orbitals->full_mp2);
  if (progress.history.empty()) return tables;
  tables["ccsd/history"] = to_table(progress.history);
  tables["ccsd/mp2_step_norm"] = reals({progress.mp2_step_norm});
  if (!progress.ccsd) return tables;
  const Diagnostics& diagnostics = progress.ccsd->diagnostics;
  tables["ccsd/energy"] = to_table(progress.ccsd->energy);
  tables["ccsd/diagnostics"] = reals({diagnostics.t1, diagnostics.d1});
  tables["ccsd/largest_singles"] = to_table(diagnostics.largest_singles, 2);
  tables["ccsd/largest_doubles"] = to_table(diagnostics.largest_doubles, 4);
  return tables;
}

Progress from_tables(const checkpoint::Contents& contents) {
  const Tables& tables = contents.tables;
  Progress progress{contents.fingerprint, Orbitals{{read_orbitals(tables, "alpha")}},
                    read_energy(tables, "mp2/energy")};
  if (tables.contains("beta/rotation")) progress.orbitals->spins.push_back(read_orbitals(tables, "beta"));
  if (tables.contains("mp2/full_energy")) progress.orbitals->full_mp2 = read_energy(tables, "mp2/full_energy");
  if (contents.vectors.empty()) return progress;
  progress.history = read_history(tables);
  progress.mp2_step_norm = find(tables, "ccsd/mp2_step_norm", {1}).values[0];
  if (!tables.contains("ccsd/energy")) return progress;
  const std::vector<double>& diagnostics = find(tables, "ccsd/diagnostics", {2}).values;
  progress.ccsd = {read_energy(tables, "ccsd/energy"),
                   {diagnostics[0], diagnostics[1], read_elements(tables, "ccsd/largest_singles", 2),
                    read_elements(tables, "ccsd/largest_doubles", 4)}};
  return progress;
}

}  // namespace torcc
