#pragma once

#include "kernel/move.hpp"

namespace torcc {

// Vector loops for one thread, compiled for each instruction set and chosen when the program runs.

/// Runs a move's loops in the order given.
void run_loops(const Move& move);

/// Summed in fp64.
double dot(Reals x, Reals y, Size count);

/// values[r, c] /= row_terms[r] + column_terms[c]; zeros stay zero, whatever the divisor.
void divide_by_sums(Reals values, std::span<const double> row_terms, std::span<const double> column_terms);

/// high + low keeps 48 bits of each value.
void split(const double* values, float* high, float* low, Size count);
void join(const float* high, const float* low, double* values, Size count);

}  // namespace torcc
