#pragma once

#include "core/matrix.hpp"
#include "io/hdf5.hpp"

/// Reading the small arrays of an input file, with messages that name the dataset and the element.
namespace torcc {

/// An integer attribute that must lie in [least, most].
Size read_count(const hdf5::Object& object, const std::string& attribute, Size least, Size most);
double read_finite(const hdf5::Object& object, const std::string& attribute);

void require_shape(const hdf5::Dataset& dataset, const hdf5::Extents& shape);
void require_written(const hdf5::Dataset& dataset);
/// `values` are consecutive rows of the dataset, from `first_row`.
void require_finite(const hdf5::Dataset& dataset, Size first_row, std::span<const double> values);

std::vector<double> read_reals(const hdf5::Dataset& dataset, const hdf5::Extents& shape);
/// Whole numbers from 0 to `most`, stored in any numeric type.
std::vector<int> read_labels(const hdf5::Dataset& dataset, Size count, int most);
/// A matrix that is symmetric but for rounding, which is removed.
Matrix read_symmetric(const hdf5::Dataset& dataset, Size size);

}  // namespace torcc
