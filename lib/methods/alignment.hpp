#pragma once

#include "methods/hamiltonian.hpp"
#include "tensor/program.hpp"

namespace torcc {

/// The equations that turn another job's amplitudes, `guess`, until they resemble this job's first-order ones.
struct Alignment {
  /// For the occupied or the virtual orbitals.
  struct Side {
    /// [this job's orbital, the guess's orbital]: first how their amplitudes overlap, then how to turn the guess.
    Tensor matrix;
    Program overlap, turn;
  };

  Alignment(const Hamiltonian& hamiltonian, const Amplitudes& first_order);

  Amplitudes guess;
  Side occupied, virtuals;
  /// Sets the cosines' parts: the doubles against first order, and the singles against second order.
  Program compare{"comparison"};
  struct Cosine {
    Scalar mixed{"mixed"}, mine{"mine"}, theirs{"theirs"};
    [[nodiscard]] double value() const;
  } doubles, singles;
  /// Holds the Hamiltonian and both sets of amplitudes.
  Stage stage;
};

}  // namespace torcc
