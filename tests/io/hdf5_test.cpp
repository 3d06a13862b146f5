#include "io/hdf5.hpp"

#include <gmock/gmock.h>
#include <hdf5.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <numeric>

#include "model.hpp"
#include "support/world.hpp"

namespace torcc::test {
namespace {

using hdf5::Access;
using hdf5::File;
using hdf5::Handle;
using std::filesystem::path;
using testing::AllOf;
using testing::HasSubstr;
using Edit = std::function<void(const path&)>;

std::vector<double> packed_factors(const Model& model, int spin) {
  std::vector<double> values;
  for (const Matrix& factor : model.factors[spin]) {
    for (Size p = 0; p < model.n; ++p) {
      for (Size q = 0; q <= p; ++q) values.push_back(factor(p, q));
    }
  }
  return values;
}

void write_model(const Model& model, const path& name) {
  const File file(name, Access::create);
  file.set_text("format", "torcc-hamiltonian");
  file.set_integer("version", 1);
  file.set_text("reference", name_of(model.reference));
  file.set_real("reference_energy", model.energy());
  for (int spin = 0; spin < (model.reference == Reference::rhf ? 1 : 2); ++spin) {
    const hdf5::Group group = file.create_group(spin == 0 ? "alpha" : "beta");
    std::vector<double> fock(model.n * model.n);
    for (Size pq = 0; pq < std::ssize(fock); ++pq) fock[pq] = model.fock(spin, pq / model.n, pq % model.n);
    group.store("fock", {model.n, model.n}, fock);
    group.store("occupation", {model.n}, model.occupation[spin]);
    group.store("irrep", {model.n}, model.irreps);
    group.store("factors", {std::ssize(model.factors[spin]), triangle(model.n)}, packed_factors(model, spin));
  }
}

Handle open_raw(const path& name) { return Handle(H5Fopen(name.c_str(), H5F_ACC_RDWR, H5P_DEFAULT)); }

Edit drop(const char* object) {
  return [=](const path& name) { H5Ldelete(open_raw(name), object, H5P_DEFAULT); };
}

/// Replaces a dataset by a chunked and compressed one, which stays unwritten if there are no values.
Edit store(const char* object, const std::vector<hsize_t>& shape, const std::vector<double>& values,
           hid_t type = H5T_IEEE_F64LE) {
  return [=](const path& name) {
    const Handle file = open_raw(name);
    if (H5Lexists(file, object, H5P_DEFAULT) > 0) H5Ldelete(file, object, H5P_DEFAULT);
    const int rank = static_cast<int>(shape.size());
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_chunk(creation, rank, std::vector<hsize_t>(rank, 3).data());
    H5Pset_deflate(creation, 1);
    const Handle space(H5Screate_simple(rank, shape.data(), nullptr));
    const Handle dataset(H5Dcreate2(file, object, type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    if (!values.empty()) H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data());
  };
}

Edit poke(const char* object, const hdf5::Extents& element, double value) {
  return [=](const path& name) {
    File(name, Access::update).dataset(object).write(element, hdf5::Extents(element.size(), 1), std::array{value});
  };
}

Edit set(const char* attribute, double value, const char* group = nullptr) {
  return [=](const path& name) {
    const File file(name, Access::update);
    group == nullptr ? file.set_real(attribute, value) : file.group(group).set_real(attribute, value);
  };
}

Edit set(const char* attribute, const char* text) {
  return [=](const path& name) { File(name, Access::update).set_text(attribute, text); };
}

const Model& open_shell() {
  static const Model model(Reference::uhf, 4, 2, 1, 1);
  return model;
}

path edited(const Edit& edit) {
  return make_file("H.h5", [&](const path& name) {
    write_model(open_shell(), name);
    edit(name);
  });
}

TEST(Hdf5, RanksWriteBoxesInSmallCalls) {
  const Size limit = std::exchange(call_limit(), 20);
  const path name = make_file("boxes.h5", [](const path&) {});
  const Size ranks = world().size();
  std::vector<double> mine(Size{3} * 5);
  std::iota(mine.begin(), mine.end(), 100 * world().rank());
  File file(world(), name, Access::create);
  file.set_integer("count", 1);
  file.set_integer("count", (Size{1} << 60) + 1);
  file.create_dataset("a/b", {3, ranks, 5}, hdf5::Element::fp32).write({0, world().rank(), 0}, {3, 1, 5}, mine);
  file.close();
  const File again(name);
  EXPECT_EQ(again.integer_attribute("count"), (Size{1} << 60) + 1);
  std::vector<int> all(3 * ranks * 5);
  again.dataset("a/b").read(all);
  for (Size n = 0; n < std::ssize(all); ++n) EXPECT_EQ(all[n], 100 * (n / 5 % ranks) + n / (5 * ranks) * 5 + n % 5);
  call_limit() = limit;
}

TEST(HamiltonianFile, EveryShapeSurvivesARoundTrip) {
  for (const Model& model : {Model(Reference::rhf, 1, 1, 1, 1), Model(Reference::rhf, 7, 3, 3, 2),
                             Model(Reference::uhf, 1, 1, 0, 3), Model(Reference::rohf, 5, 2, 0, 4), open_shell()}) {
    const auto first = open_integrals(world(), make_file("H.h5", std::bind_front(write_model, model)), "");
    const path copy = make_file("copy.h5", [](const path&) {});
    write_hamiltonian(world(), *first, copy);
    const auto second = open_integrals(world(), copy, "");
    expect_matches(*second, model, 1e-14);
    EXPECT_EQ(second->header().spins.back().irreps, model.irreps);
  }
}

TEST(HamiltonianFile, CompressedAndNarrowTypesAreRead) {
  const path name = edited([](const path& name) {
    store("beta/factors", {16, 10}, packed_factors(open_shell(), 1), H5T_IEEE_F32BE)(name);
    store("alpha/irrep", {4}, {0, 1, 2, 3}, H5T_STD_U8LE)(name);
    set("reference", "UHF  ")(name);
    set("version", 1.0)(name);
  });
  expect_matches(*open_integrals(world(), name, ""), open_shell(), 1e-7);
}

/// Written by h5py, with variable strings. It must never be rewritten: users' files are like it.
TEST(HamiltonianFile, VersionOneStillOpens) {
  const auto integrals = open_integrals(world(), TORCC_SOURCE_DIR "/tests/io/h2-version-1.h5", "");
  const IntegralsHeader& header = integrals->header();
  EXPECT_NEAR(header.reference_energy, -1.1167, 1e-4);  // Szabo and Ostlund: H2 in STO-3G at 1.4 bohr.
  EXPECT_NEAR(header.spins[0].fock(0, 0), -0.5782, 1e-4);
  EXPECT_EQ(header.spins[0].irreps, (std::vector{0, 5}));
  EXPECT_EQ(header.approximation, "exact");
  EXPECT_EQ(header.core_orbitals, 0);
  Matrix factors(header.auxiliary, 3);
  integrals->read_factors(0, {0, header.auxiliary}, factors.values);
  double exchange = 0;
  for (Size Q = 0; Q < factors.rows; ++Q) exchange += factors(Q, 1) * factors(Q, 1);
  EXPECT_NEAR(exchange, 0.1813, 1e-4);
}

TEST(HamiltonianFile, FaultsAreNamedOnEveryRank) {
  const std::vector<std::pair<Edit, std::string>> faults{
      {[](const path& name) { remove(name); }, "No such file"},
      {[](const path& name) { remove(name), create_directory(name); }, "directory"},
      {[](const path& name) { resize_file(name, 0); }, "empty"},
      {[](const path& name) { resize_file(name, file_size(name) - 8); }, "cut off"},
      {[](const path& name) { std::ofstream(name) << "3\nwater\n"; }, "neither HDF5"},
      {[](const path& name) { H5Adelete(open_raw(name), "format"); }, "'format'"},
      {[](const path& name) { H5Adelete(open_raw(name), "reference_energy"); }, "lacks the attribute"},
      {set("format", "other"), "'format' is 'other'"},
      {set("format", "torcc-checkpoint"), "is a checkpoint"},
      {set("version", 2), "newer torcc"},
      {set("version", "1"), "'version' holds text"},
      {set("reference", "ghf"), "rhf, uhf or rohf"},
      {set("reference", "rhf"), "/beta"},
      {set("reference_energy", NAN), "reference_energy"},
      {set("core_orbitals", 5), "core_orbitals"},
      {set("core_orbitals", 0.5), "integer"},
      {drop("beta"), "lacks the group /beta"},
      {drop("alpha/irrep"), "lacks the dataset /alpha/irrep"},
      {poke("beta/factors", {15, 9}, NAN), "/beta/factors[15, 9] is NaN"},
      {poke("alpha/fock", {1, 1}, INFINITY), "/alpha/fock[1, 1] is infinite"},
      {poke("beta/fock", {0, 2}, 1e-5), "/beta/fock is not symmetric"},
      {poke("alpha/occupation", {3}, 2), "/alpha/occupation[3] is 2"},
      {store("alpha/occupation", {4}, {1, 0.5, 0.5, 0}), "/alpha/occupation[1] is 0.5"},
      {poke("alpha/irrep", {0}, 8), "/alpha/irrep[0] is 8"},
      {store("beta/factors", {15, 10}, std::vector(150, 1.0)), "/beta/factors has the shape [15, 10]"},
      {store("alpha/factors", {16, 4, 4}, {}), "/alpha/factors has 3 dimensions"},
      {store("alpha/factors", {16, 10}, {}), "not written in full"},
      {store("alpha/factors", {hsize_t{1} << 31, 10}, {}), "1000000 auxiliary"},
      {store("alpha/fock", {1 << 20, 1 << 20}, {}), "10000 orbitals"}};
  for (const auto& [edit, cause] : faults) {
    EXPECT_THAT(refusal(edited(edit)), AllOf(HasSubstr("H.h5"), HasSubstr(cause)));
  }
  EXPECT_THAT(refusal(edited([](const path&) {}), "1,2 / 1"), HasSubstr("occupation"));
}

TEST(HamiltonianFile, OpeningNeedsNoFactors) {
  EXPECT_EQ(open_integrals(world(), edited(store("alpha/factors", {16, 10}, {})), "")->header().auxiliary, 16);
}

TEST(HamiltonianFile, WritingLosesNoFile) {
  const path notes = make_file("notes", [](const path& name) { std::ofstream(name) << "keep"; });
  const path old = make_file("old.h5", std::bind_front(write_model, open_shell()));
  const auto broken = open_integrals(world(), edited(poke("beta/factors", {15, 9}, NAN)), "");
  const auto count_files = [&] { return std::distance(std::filesystem::directory_iterator(old.parent_path()), {}); };
  const auto files = count_files();
  world().barrier();
  EXPECT_THROW(write_hamiltonian(world(), *broken, old), Error);
  EXPECT_EQ(count_files(), files);
  const auto kept = open_integrals(world(), old, "");
  expect_matches(*kept, open_shell());
  EXPECT_THROW(write_hamiltonian(world(), *kept, notes), Error);
  EXPECT_EQ(file_size(notes), 4);
}

/// The process must then end cleanly, too.
TEST(HamiltonianFile, AFullDiskIsReported) {
  const path old = make_file("old.h5", std::bind_front(write_model, open_shell()));
  const auto integrals = open_integrals(world(), old, "");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, SIG_IGN);
  for (rlim_t room = 0; room < file_size(old); room += 700) {
    const rlimit full{room, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &full);
    EXPECT_THROW(write_hamiltonian(world(), *integrals, old), Error) << room;
    setrlimit(RLIMIT_FSIZE, &before);
  }
  expect_matches(*open_integrals(world(), old, ""), open_shell());
}

/// In a UHF file, the spins alternate.
void write_trexio(const Model& model, bool cholesky, const path& name) {
  const File file(name, Access::create);
  const int sets = model.sets();
  const Size total = sets * model.n;
  const hdf5::Group mo = file.create_group("mo");
  mo.set_integer("mo_num", total);
  std::vector<int> spins(total);
  Matrix h(total, total);
  for (Size x = 0; x < total; ++x) {
    spins[x] = static_cast<int>(x % sets);
    for (Size y = x % sets; y < total; y += sets) h(x, y) = model.h[x % sets](x / sets, y / sets);
  }
  if (sets == 2) mo.store("mo_spin", {total}, spins);
  file.store("mo_1e_int/mo_1e_int_core_hamiltonian", {total, total}, h.values);
  file.create_group("electron").set_integer("electron_up_num", model.electrons[0]);
  file.group("electron").set_integer("electron_dn_num", model.electrons[1]);
  file.create_group("nucleus").set_real("nucleus_repulsion", model.constant);
  std::vector<Size> indices;
  std::vector<double> values;
  const auto add = [&](double value, std::initializer_list<Size> index) {
    if (value == 0) return;
    values.push_back(value);
    indices.insert(indices.end(), index);
  };
  const Size vectors = std::ssize(model.factors[0]);
  for (int bra = 0; bra < sets; ++bra) {
    model.for_quartets([&](Size p, Size q, Size r, Size s) {
      const auto at = [&](Size orbital, int spin) { return orbital * sets + spin; };
      for (Size Q = 0; cholesky && r + s == 0 && Q < vectors; ++Q) {
        add(model.factors[bra][Q](p, q), {at(p, bra), at(q, bra), Q});
      }
      for (int ket = 0; !cholesky && ket < sets; ++ket) {
        add(model.integral(bra, ket, p, q, r, s), {at(p, bra), at(r, ket), at(q, bra), at(s, ket)});
      }
    });
  }
  const std::string array = cholesky ? "mo_2e_int/mo_2e_int_eri_cholesky" : "mo_2e_int/mo_2e_int_eri";
  file.store(array + "_indices", {std::ssize(indices)}, indices);
  file.store(array + "_values", {std::ssize(values)}, values);
  if (cholesky) file.group("mo_2e_int").set_integer("mo_2e_int_eri_cholesky_num", vectors);
}

path trexio(const Model& model, bool cholesky, const Edit& edit) {
  return make_file("trexio.h5", [&](const path& name) {
    write_trexio(model, cholesky, name);
    if (edit) edit(name);
  });
}

TEST(Trexio, BothFormsHoldEveryReference) {
  for (const Model& model :
       {Model(Reference::rhf, 9, 3, 3, 1), Model(Reference::rohf, 9, 4, 2, 2), Model(Reference::uhf, 9, 4, 3, 3)}) {
    for (const bool cholesky : {false, true}) {
      const path copy = make_file("copy.h5", [](const path&) {});
      write_hamiltonian(world(), *open_integrals(world(), trexio(model, cholesky, {}), ""), copy);
      expect_matches(*open_integrals(world(), copy, ""), model);
    }
  }
}

TEST(Trexio, OccupationsAndSymmetryAreUsed) {
  const Model model(Reference::rohf, 9, 4, 2, 2);
  const auto annotate = [&](const path& name) {
    std::vector<double> occupation(9);
    for (Size p = 0; p < 9; ++p) occupation[p] = model.occupation[0][p] + model.occupation[1][p];
    store("mo/mo_occupation", {9}, occupation)(name);
    const std::array<const char*, 9> irreps{"Ag", "B1g", "B2g", "B3g", "Au", "B1u", "B2u", "B3u", "Ag"};
    const hsize_t count = irreps.size();
    const Handle text(H5Tcopy(H5T_C_S1));
    H5Tset_size(text, H5T_VARIABLE);
    const Handle dataset(H5Dcreate2(open_raw(name), "mo/mo_symmetry", text,
                                    Handle(H5Screate_simple(1, &count, nullptr)), H5P_DEFAULT, H5P_DEFAULT,
                                    H5P_DEFAULT));
    H5Dwrite(dataset, text, H5S_ALL, H5S_ALL, H5P_DEFAULT, irreps.data());
  };
  const auto integrals = open_integrals(world(), trexio(model, true, annotate), "");
  EXPECT_THAT(integrals->header().origin, HasSubstr("mo_occupation"));
  EXPECT_EQ(integrals->header().spins[1].irreps, model.irreps);
}

TEST(Trexio, FaultsAreNamed) {
  const Model model(Reference::rhf, 9, 3, 3, 1);
  const std::vector<std::pair<Edit, std::string>> faults{
      {drop("mo_1e_int"), "core_hamiltonian"},
      {drop("mo_2e_int/mo_2e_int_eri_values"), "export the MO integrals"},
      {store("mo/mo_coefficient_im", {9, 9}, {}), "complex"},
      {store("mo/mo_spin", {9}, {0, 0, 0, 0, 0, 1, 1, 1, 1}), "equally many"},
      {set("mo_num", 1e9, "mo"), "mo_num"},
      {set("electron_up_num", 10, "electron"), "electron_up_num"},
      {poke("mo_2e_int/mo_2e_int_eri_indices", {5}, 9), "out of range"},
      {poke("mo_2e_int/mo_2e_int_eri_values", {1}, 7), "conflicts"},
      {poke("mo_2e_int/mo_2e_int_eri_values", {0}, -1), "positive semidefinite"},
      {poke("mo_2e_int/mo_2e_int_eri_values", {2}, NAN), "NaN"}};
  for (const auto& [edit, cause] : faults) EXPECT_THAT(refusal(trexio(model, false, edit)), HasSubstr(cause));
  EXPECT_THAT(refusal(trexio(model, true, set("mo_2e_int_eri_cholesky_num", 17, "mo_2e_int"))),
              HasSubstr("incomplete"));
  EXPECT_THAT(refusal(trexio(model, true, {}), "", 1000, Status::does_not_fit), HasSubstr("memory"));
}

}  // namespace
}  // namespace torcc::test
