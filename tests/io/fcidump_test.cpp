#include <gmock/gmock.h>
#include <zlib.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "core/number.hpp"
#include "io/line_reader.hpp"
#include "kernel/cholesky.hpp"
#include "model.hpp"
#include "support/world.hpp"

namespace torcc::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

enum class Spins { restricted, blocks, interleaved, offset };

struct Dialect {
  Spins spins = Spins::restricted;
  std::string keys;
  std::array<int, 8> labels{1, 2, 3, 4, 5, 6, 7, 8};
  bool all_permutations = false, orbital_energies = false;
  int decimals = 16;
};

std::string header_of(const Model& model, const Dialect& dialect) {
  const int copies = dialect.spins == Spins::interleaved ? 2 : 1;
  std::string text = fmt::format(" &FCI NORB={},NELEC={},MS2={},\n  ORBSYM=", copies * model.n,
                                 model.electrons[0] + model.electrons[1], model.electrons[0] - model.electrons[1]);
  for (Size p = 0; p < copies * model.n; ++p) text += fmt::format("{},", dialect.labels[model.irreps[p / copies]]);
  if (dialect.spins == Spins::blocks) text += "IUHF=1,";
  if (dialect.spins == Spins::interleaved) text += "UHF=.TRUE.,";
  return text + "\n  ISYM=1," + dialect.keys + "\n &END\n";
}

std::string fcidump(const Model& model, const Dialect& dialect = {}) {
  std::string text = header_of(model, dialect);
  const auto at = [&](int spin, Size p) {
    if (dialect.spins == Spins::interleaved) return 2 * p + spin + 1;
    return p + 1 + (dialect.spins == Spins::offset ? spin * model.n : 0);
  };
  const auto line = [&](double value, Size i, Size j, Size k, Size l) {
    if (value != 0 || i == 0) text += fmt::format(" {:.{}E} {} {} {} {}\n", value, dialect.decimals, i, j, k, l);
  };
  const auto two_electron = [&](int bra, int ket) {
    model.for_quartets([&](Size p, Size q, Size r, Size s) {
      if (!dialect.all_permutations && (q > p || s > r || (bra == ket && packed(r, s) > packed(p, q)))) return;
      line(model.integral(bra, ket, p, q, r, s), at(bra, p), at(bra, q), at(ket, r), at(ket, s));
    });
    if (dialect.spins == Spins::blocks) line(0, 0, 0, 0, 0);
  };
  two_electron(0, 0);
  if (model.sets() == 2) two_electron(1, 1), two_electron(0, 1);
  for (int spin = 0; spin < model.sets(); ++spin) {
    for (Size p = 0; p < model.n; ++p) {
      for (Size q = 0; q <= p; ++q) line(model.h[spin](p, q), at(spin, p), at(spin, q), 0, 0);
      if (dialect.orbital_energies) line(model.levels[p] - 9, at(spin, p), 0, 0, 0);
    }
    if (dialect.spins == Spins::blocks) line(0, 0, 0, 0, 0);
  }
  line(model.constant, 0, 0, 0, 0);
  return text;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  EXPECT_THAT(text, HasSubstr(from));
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::filesystem::path saved(const std::string& text) {
  return make_file("FCIDUMP", [&](const auto& path) { std::ofstream(path) << text; });
}

std::filesystem::path gzipped(const std::string& text, Size bytes_lost = 0) {
  return make_file("packed", [&](const auto& path) {
    gzFile file = gzopen(path.c_str(), "wb");
    gzputs(file, text.c_str());
    gzclose(file);
    resize_file(path, file_size(path) - bytes_lost);
  });
}

std::unique_ptr<Integrals> opened(const std::string& text, const std::string& occupation = "") {
  return open_integrals(world(), saved(text), occupation);
}

const Model& closed() {
  static const Model model(Reference::rhf, 9, 3, 3, 1);
  return model;
}

/// The text with a line put before its first integral.
std::string with_line(const std::string& line) { return replaced(fcidump(closed()), "&END\n", "&END\n" + line + "\n"); }

TEST(Fcidump, SeededModelsSurviveEveryLayout) {
  std::mt19937 random(5);
  for (unsigned seed = 0; seed < 40; ++seed) {
    const auto spins = static_cast<Spins>(seed % 4);
    const Size n = 1 + random() % 10;
    const Size alpha = 1 + random() % n;
    const Size beta = seed % 8 == 0 ? alpha : random() % (alpha + 1);
    const Reference restricted = alpha == beta ? Reference::rhf : Reference::rohf;
    Model model(spins == Spins::restricted ? restricted : Reference::uhf, n, alpha, beta, seed);
    if (seed % 3 == 0) model.constant = 0;
    SCOPED_TRACE(fmt::format("seed {}", seed));
    expect_matches(*opened(fcidump(model, {.spins = spins, .all_permutations = seed % 5 == 0})), model);
  }
}

TEST(Fcidump, SpellingsGiveTheSameIntegrals) {
  const std::string clean = fcidump(closed());
  const auto hash = opened(clean)->header().source_hash;
  std::string lower = clean;
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  for (const std::string& text :
       {lower, "\xEF\xBB\xBF" + clean, "Water, R&D\n\n" + clean, clean.substr(0, clean.size() - 1),
        replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"), replaced(clean, "\n", "\n\n"),
        replaced(clean, "\n", " ! note\n# note\n"), replaced(clean, " ", "\t"), replaced(clean, " ", ", "),
        replaced(clean, ",", "\n"), replaced(clean, "=", " = "), replaced(clean, "&", "$"),
        replaced(clean, "\n &END", "/"), replaced(replaced(clean, "E-", "D-"), "E+", "d+"),
        replaced(clean, "MS2=0,", ""),
        replaced(clean, "ISYM=1", "PNTGRP='D2h / x' UHF=.FALSE. SYMLZ=9*0 FOCK=-1.5,2.5 MEMORY=100"),
        with_line("0.0 0 0 0 0"), with_line("3.25 0 0 0 0")}) {
    EXPECT_EQ(opened(text)->header().source_hash, hash) << text.substr(0, 200);
  }
  EXPECT_EQ(open_integrals(world(), gzipped(clean), "")->header().source_hash, hash);
  EXPECT_NE(opened(replaced(clean, "3.25", "3.26"))->header().source_hash, hash);
}

TEST(Fcidump, AnOddCountWithoutSpinIsADoublet) {
  const Model model(Reference::uhf, 5, 3, 2, 2);
  expect_matches(*opened(replaced(fcidump(model, {Spins::offset}), "MS2=1", "MS2=0")), model);
}

TEST(Fcidump, RoundedIntegralsAreAccepted) {
  expect_matches(*opened(fcidump(closed(), {.decimals = 7})), closed(), 1e-6);
}

TEST(Fcidump, AnyNumberingOfIrrepsMultipliesByXor) {
  for (const std::array<int, 8>& labels : {std::array{1, 2, 3, 4, 5, 6, 7, 8},
                                           {0, 1, 2, 3, 4, 5, 6, 7},
                                           {1, 7, 8, 6, 4, 2, 3, 5},
                                           {0, 11, 2, 3, 14, 5, 6, 7}}) {
    const std::vector<int> irreps = opened(fcidump(closed(), {.labels = labels}))->header().spins[0].irreps;
    ASSERT_EQ(std::ssize(irreps), closed().n);
    Size wrong = 0;
    closed().for_quartets([&](Size p, Size q, Size r, Size s) {
      const auto allows = [&](const std::vector<int>& of) { return (of[p] ^ of[q] ^ of[r] ^ of[s]) == 0; };
      wrong += allows(irreps) != allows(closed().irreps);
    });
    EXPECT_EQ(wrong, 0);
  }
  EXPECT_TRUE(opened(fcidump(closed(), {.labels = {}}))->header().spins[0].irreps.empty());
}

TEST(Fcidump, EveryCutIsRefused) {
  for (const Spins spins : {Spins::restricted, Spins::blocks, Spins::interleaved, Spins::offset}) {
    const Model model(spins == Spins::restricted ? Reference::rohf : Reference::uhf, 2, 2, 1, 3);
    const std::string text = fcidump(model, {.spins = spins, .orbital_energies = true, .decimals = 8});
    for (std::size_t length = 0; length + 1 < text.size(); ++length) {
      EXPECT_THAT(refusal(saved(text.substr(0, length))), HasSubstr("FCIDUMP")) << length;
    }
  }
  for (const Size lost : {1, 8, 500}) EXPECT_THAT(refusal(gzipped(fcidump(closed()), lost)), HasSubstr("cut off"));
}

TEST(Fcidump, FaultsAreNamed) {
  const std::string clean = fcidump(closed());
  const auto without_line = [&](const std::string& ending) {
    const auto end = clean.find(ending + "\n");
    return clean.substr(0, clean.rfind('\n', end)) + clean.substr(end + ending.size());
  };
  const std::vector<std::pair<std::string, std::string>> faults{
      {with_line("0.5 0.1 1 1 1 1"), "complex"},
      {with_line("(0.5, 0.1) 1 1 1 1"), "complex"},
      {replaced(clean, "ISYM=1", "SYMLZ=0,1,-1"), "complex"},
      {replaced(clean, "ISYM=1", "ST=1"), "non-Hermitian"},
      {with_line("NaN 1 1 1 1"), "line 5 ('NaN 1 1 1 1')"},
      {with_line("1e200 1 1 1 1"), "so large"},
      {with_line("0.5 1 1 1 1"), "conflicts"},
      {with_line("0.0 1 1 1 1"), "conflicts"},
      {with_line("1.5 0 0 0 0"), "conflicts"},
      {with_line("0.5 1 0 1 0"), "count from 1"},
      {with_line("0.5 99 1 1 1"), "beyond NORB"},
      {with_line("0.001 2 1 1 1"), "not positive semidefinite"},
      {with_line(std::string(LineReader::longest_line + 1, '1')), "longer than"},
      {without_line(" 9 9 8 8"), "not positive semidefinite"},
      {replaced(clean, "NORB=9", "NORB=8"), "beyond NORB"},
      {replaced(clean, "NORB=9", "NORB=10"), "incomplete"},
      {replaced(clean, "NORB=9", "NORB=4000000000000"), "limited to 500"},
      {replaced(clean, "NORB=9", "NORB=nine"), "NORB"},
      {replaced(clean, "NELEC=6,", ""), "lacks NELEC"},
      {replaced(clean, "NELEC=6", "NELEC=20"), "impossible"},
      {replaced(clean, "MS2=0", "MS2=1"), "impossible"},
      {replaced(clean, "ISYM=1", "NELEC=4"), "twice"},
      {replaced(clean, "ISYM=1", "IUHF=1"), "blocks"},
      {replaced(clean, "&END", ""), "does not end"}};
  for (const auto& [text, cause] : faults) EXPECT_THAT(refusal(saved(text)), HasSubstr(cause));
}

TEST(Fcidump, TheMemoryCeilingHolds) {
  const Size four_index = 8 * triangle(triangle(closed().n));
  for (const Size memory : {four_index - 1, four_index + 1000}) {
    EXPECT_THAT(refusal(saved(fcidump(closed())), "", memory, Status::does_not_fit), HasSubstr("memory"));
  }
}

TEST(Occupation, HintsAreUsedOnlyOnceProved) {
  const Model model(Reference::rohf, 8, 4, 2, 4);  // One orbital in each irrep.
  std::string keys;
  for (const int spin : {0, 1}) {
    keys += spin == 0 ? "OCC=" : "CLOSED=";
    for (const int occupied : model.occupation[spin]) keys += fmt::format("{},", occupied);
  }
  EXPECT_THAT(opened(fcidump(model, {.keys = keys}))->header().origin, HasSubstr("OCC"));
  EXPECT_THAT(opened(fcidump(model, {.orbital_energies = true}))->header().origin, HasSubstr("orbital energies"));
  const Model plain(Reference::rohf, 10, 4, 2, 4);
  expect_matches(*opened(fcidump(plain, {.keys = "OCC=1,1,1,1,CLOSED=1,1"})), plain);
}

TEST(Occupation, AnExcitedSolutionIsFound) {
  Model model(Reference::rhf, 16, 2, 2, 6);
  const Size empty = std::ranges::find(model.occupation[0], 0) - model.occupation[0].begin();
  for (Matrix& h : model.h) h(empty, empty) -= 8;
  expect_matches(*opened(fcidump(model)), model);
}

TEST(Occupation, SymmetryAloneProvesNoExcitedDeterminant) {
  Model model(Reference::rhf, 9, 1, 1, 6);  // Only orbitals 1 and 9 share an irrep.
  for (Matrix& h : model.h) {
    h(0, 0) -= 20;
    h(0, 8) = h(8, 0) += 0.5;
  }
  EXPECT_THAT(refusal(saved(fcidump(model))), HasSubstr("no Hartree-Fock"));
}

TEST(Occupation, OnlyTheKeyAdmitsOtherDeterminants) {
  Model model(Reference::rohf, 6, 3, 2, 7);
  for (Matrix& h : model.h) {
    for (double& element : h.values) element += 0.01;
  }
  const std::string key = list_orbitals(model.occupation);
  EXPECT_THAT(refusal(saved(fcidump(model))), AllOf(HasSubstr("Hartree-Fock"), HasSubstr("occupation = " + key)));
  const auto integrals = opened(fcidump(model), key);
  expect_matches(*integrals, model);
  EXPECT_THAT(integrals->header().origin, HasSubstr("not Hartree-Fock"));
  EXPECT_EQ(opened(fcidump(model), "1-3 / 3,4")->header().reference, Reference::uhf);
}

TEST(Occupation, KeyIsParsedOrRefused) {
  EXPECT_EQ(parse_occupation(" 1-3, 7 / 2\t1"), (OrbitalLists{{{1, 2, 3, 7}, {2, 1}}}));
  EXPECT_EQ(parse_occupation("2"), (OrbitalLists{{{2}, {2}}}));
  EXPECT_EQ(parse_occupation("1,2 /"), (OrbitalLists{{{1, 2}, {}}}));
  EXPECT_EQ(parse_occupation(" "), std::nullopt);
  for (const char* key : {"0,1,2", "1,1,2", "3-1", "1,2,x", "1/2/3", "1-99999999999", "1,2", "1,2,10", "/"}) {
    EXPECT_THAT(refusal(saved(fcidump(closed())), key), testing::StartsWith("occupation: ")) << key;
  }
}

TEST(Number, TakesCAndFortranSpellingsOnly) {
  for (const char* text : {"1e-8", "1d-8", "+1.D-08", ".1E-7", "0.1-007", "0.00000001"}) {
    EXPECT_EQ(parse_real(text), 1e-8) << text;
  }
  EXPECT_EQ(parse_real("-2.5d2"), -250);
  for (const char* text : {"", "+", "d5", "1d", "1-8", "1.5-8", "1,5", "+-1", "nan", "inf", "1e999", "0x10", "1 "}) {
    EXPECT_EQ(parse_real(text), std::nullopt) << text;
  }
  EXPECT_EQ(parse_integer("+12"), 12);
  for (const char* text : {"", "1.0", "1e3", "99999999999999999999"}) EXPECT_EQ(parse_integer(text), std::nullopt);
}

TEST(LineReader, LinesCrossItsBuffer) {
  std::string text;
  for (int n = 0; n < 200'000; ++n) text += std::to_string(n) + "\n";
  LineReader lines(gzipped(text));
  Size count = 0;
  while (const auto line = lines.next()) ASSERT_EQ(parse_integer(*line), count++);
  EXPECT_EQ(count, 200'000);
}

TEST(Cholesky, FindsTheRankOfAGradedMatrix) {
  constexpr Size size = 450;
  constexpr Size rank = 300;
  std::mt19937 random(8);
  std::vector<double> matrix(triangle(size));
  std::vector<double> vector(size);
  for (Size k = 0; k < rank; ++k) {
    for (double& x : vector) x = std::normal_distribution(0.0, std::pow(0.98, k))(random);
    for (Size p = 0; p < size; ++p) {
      for (Size q = 0; q <= p; ++q) matrix[packed(p, q)] += vector[p] * vector[q];
    }
  }
  const CholeskyVectors vectors = pivoted_cholesky(matrix.data(), size, 1e-10, size).value();
  EXPECT_EQ(vectors.count, rank);
  EXPECT_FALSE(largest_remainder(matrix.data(), vectors, 1e-10));
  EXPECT_FALSE(pivoted_cholesky(matrix.data(), size, 1e-10, rank - 1));
  matrix[packed(440, 7)] += 2e-9;
  const Remainder remainder = largest_remainder(matrix.data(), vectors, 1e-9).value();
  EXPECT_NEAR(remainder.magnitude, 2e-9, 1e-10);
  EXPECT_EQ(std::pair(remainder.row, remainder.column), std::pair(Size{440}, Size{7}));
}

}  // namespace
}  // namespace torcc::test
