#include "io/four_index.hpp"

#include <xxhash.h>

#include <algorithm>

#include "core/precision.hpp"
#include "core/units.hpp"
#include "io/integrals.hpp"

namespace torcc {
namespace {

constexpr double cholesky_tolerance = 1e-10;
constexpr double negligible_error = 1e-7;

}  // namespace

void require_memory(const std::string& file, Size bytes, Size memory) {
  if (bytes <= memory) return;
  fail(Status::does_not_fit,
       "{}: importing it takes at least {} of memory on one node, and {} is allowed; run `torcc import` on a larger "
       "node, or make a Hamiltonian file with torcc-prepare",
       file, format_bytes(bytes), format_bytes(memory));
}

FourIndex::FourIndex(std::string file, Size orbitals, Size sets, Size memory)
    : file_(std::move(file)), orbitals_(orbitals), sets_(sets), memory_(memory) {
  if (orbitals > most_four_index_orbitals) {
    fail(
        Status::bad_input,
        "{} claims {} orbitals, and four-index integrals are limited to {}; make a Hamiltonian file with torcc-prepare",
        file_, orbitals, most_four_index_orbitals);
  }
  values_ = allocate();
}

Buffer FourIndex::allocate() const {
  const Size bytes = triangle(pairs()) * real_bytes;
  require_memory(file_, bytes, memory_);
  return Buffer(bytes);
}

void FourIndex::add_beta_set() {
  sets_ = 2;
  const Buffer alpha = std::exchange(values_, allocate());
  std::copy_n(alpha.data(), alpha.bytes(), values_.data());
}

std::string FourIndex::name_of_pair(Size pair) const {
  const Size set = pair / triangle(orbitals_);
  const Size place = pair % triangle(orbitals_);
  Size p = 0;
  while (triangle(p + 1) <= place) ++p;
  return fmt::format("{} {}{}", p + 1, place - triangle(p) + 1, set == 1 ? " beta" : "");
}

void FourIndex::require_every_orbital() const {
  for (Size set = 0; set < sets_; ++set) {
    for (Size p = 0; p < orbitals_; ++p) {
      const Size own = pair(set, p, p);
      if (at(own, own) != 0) continue;
      fail(
          Status::bad_input,
          "{0} is incomplete: it lacks the integral ({1}|{1}), counting from 1; check its number of orbitals, or write "
          "it again",
          file_, name_of_pair(own));
    }
  }
}

void FourIndex::factorize_into(ForeignHamiltonian& hamiltonian) const {
  require_every_orbital();
  const Size vector_bytes = pairs() * real_bytes;
  const Size most_vectors = (memory_ - values_.bytes()) / vector_bytes;
  auto vectors = pivoted_cholesky(values_.as<double>(), pairs(), cholesky_tolerance, most_vectors);
  if (!vectors) require_memory(file_, values_.bytes() + (most_vectors + 1) * vector_bytes, memory_);
  const Remainder remainder =
      largest_remainder(values_.as<double>(), vectors.value(), negligible_error).value_or(Remainder());
  if (remainder.magnitude > integral_noise || vectors->count == 0) {
    fail(Status::bad_input,
         "{}: the two-electron integrals are not positive semidefinite: their Cholesky factors miss ({}|{}) by {:.1e}. "
         "Integrals are missing, wrong, in physicists' order or too coarsely rounded; write the file again, with 12 "
         "digits and a threshold of 1e-12",
         file_, name_of_pair(remainder.row), name_of_pair(remainder.column), remainder.magnitude);
  }
  hamiltonian.factors = std::move(*vectors);
  hamiltonian.approximation = fmt::format("Cholesky factors of four-index integrals, tolerance {}", cholesky_tolerance);
  if (remainder.magnitude > 0) {
    hamiltonian.approximation += fmt::format("; the file's rounding leaves errors of {:.0e}", remainder.magnitude);
  }
  hamiltonian.two_electron_hash = XXH3_64bits(values_.data(), values_.bytes());
}

}  // namespace torcc
