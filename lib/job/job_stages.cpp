#include "job/job_stages.hpp"

#include <algorithm>

#include "job/restart.hpp"

namespace torcc {
namespace {

constexpr const char *diis_program = "DIIS", *diis_vector_program = "DIIS vector";

/// Diis records its lines anew in each iteration, as their weights change. These cost the same.
std::vector<Program> lines_like_diis(const Spaces& spaces, const Amplitudes& amplitudes, Diis& diis, int size) {
  const Letters letters(spaces);
  const Index &i = letters.i, &j = letters.j, &a = letters.a, &b = letters.b;
  const Program each_iteration(diis_program), each_vector(diis_vector_program);
  const auto copy = [&](const Program& eq, const Amplitudes& to, const Amplitudes& from) {
    eq(to.doubles(i, a, j, b)) = from.doubles(i, a, j, b);
    eq(to.singles(i, a)) = from.singles(i, a);
  };
  const std::vector<Diis::Entry> entries = diis.restore(size);
  if (entries.empty()) {
    copy(each_iteration, amplitudes, amplitudes);
    return {each_iteration, each_vector};
  }
  const auto& [link, step] = entries[0];
  copy(each_iteration, step, amplitudes);
  copy(each_iteration, link, amplitudes);
  copy(each_iteration, amplitudes, amplitudes);
  copy(each_iteration, amplitudes, link);
  copy(each_vector, link, step);
  record_overlap(letters, step, link, each_vector);
  return {each_iteration, each_vector};
}

}  // namespace

Spaces retiled(const Spaces& spaces, int ranks, TileSize size) {
  return tile_spaces(spaces.occupied.segments(), spaces.virtuals.segments(), spaces.auxiliary.segments(), ranks, size);
}

Stage stage_of_mp2(const Spaces& spaces, const Settings& settings) {
  return Mp2(Hamiltonian(spaces), Amplitudes(spaces, "t", "T"), mp2_singles(settings)).stage();
}

CcsdStage stage_of_ccsd(const Spaces& spaces, CcsdSettings solver, int diis_size) {
  solver.diis_size = diis_size;
  const Amplitudes amplitudes(spaces, "t", "T");
  Ccsd ccsd(Hamiltonian(spaces), amplitudes, solver);
  return {with_checkpoint_buffers(ccsd.stage(), spaces), lines_like_diis(spaces, amplitudes, ccsd.diis(), diis_size)};
}

const ProgramEstimate& program_of(const PlannedStage& stage, std::string_view name) {
  const auto found = std::ranges::find(stage.programs, name, &ProgramEstimate::name);
  TORCC_ASSERT(found != stage.programs.end());
  return *found;
}

std::array<std::pair<const char*, Precision>, 3> programs_of_an_iteration(Precision precision) {
  return {{{"residual", precision}, {"fp64 terms", Precision::fp64}, {"step", precision}}};
}

Work iteration_work(const PlannedStage& stage, int number, int diis_size, Precision precision) {
  Work work = number == 0 ? program_of(stage, "integrals").fp64 : Work{};
  for (const auto& [name, its_precision] : programs_of_an_iteration(precision)) {
    const ProgramEstimate& program = program_of(stage, name);
    work += number == 0 && its_precision == precision ? program.first_run : program.later(its_precision);
  }
  work += program_of(stage, diis_program).fp64;
  return work += std::min(number + 1, diis_size) * program_of(stage, diis_vector_program).fp64;
}

std::vector<Work> assumed_iterations(const PlannedStage& stage, int diis_size, bool mixed) {
  std::vector<Work> iterations;
  for (int number = 0; number < JobPlan::assumed_iterations; ++number) {
    const bool single = mixed && number + 1 < JobPlan::assumed_iterations;
    iterations.push_back(iteration_work(stage, number, diis_size, single ? Precision::fp32 : Precision::fp64));
  }
  return iterations;
}

}  // namespace torcc
