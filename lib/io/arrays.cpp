#include "io/arrays.hpp"

#include <algorithm>
#include <cmath>

namespace torcc {
namespace {

std::string spelt(const hdf5::Extents& numbers) {
  std::string text;
  for (const Size number : numbers) text += (text.empty() ? "" : ", ") + std::to_string(number);
  return "[" + text + "]";
}

}  // namespace

Size read_count(const hdf5::Object& object, const std::string& attribute, Size least, Size most) {
  const Size count = object.integer_attribute(attribute);
  if (count < least || count > most) {
    fail(Status::bad_input, "{}: attribute '{}' is {}; it must be from {} to {}", object.where(), attribute, count,
         least, most);
  }
  return count;
}

double read_finite(const hdf5::Object& object, const std::string& attribute) {
  const double value = object.real_attribute(attribute);
  if (!std::isfinite(value)) {
    fail(Status::bad_input, "{}: attribute '{}' is {}; store a finite number", object.where(), attribute, value);
  }
  return value;
}

void require_shape(const hdf5::Dataset& dataset, const hdf5::Extents& shape) {
  if (dataset.shape() != shape) {
    fail(Status::bad_input, "{} has the shape {}; to match the rest of the file it must be {}", dataset.where(),
         spelt(dataset.shape()), spelt(shape));
  }
}

void require_written(const hdf5::Dataset& dataset) {
  if (!dataset.is_complete()) {
    fail(Status::bad_input, "{} was not written in full; make the file again", dataset.where());
  }
}

void require_finite(const hdf5::Dataset& dataset, Size first_row, std::span<const double> values) {
  const auto bad = std::ranges::find_if_not(values, [](double value) { return std::isfinite(value); });
  if (bad == values.end()) return;
  const Size place = bad - values.begin();
  const hdf5::Extents shape = dataset.shape();
  const auto element = shape.size() == 2 ? hdf5::Extents{first_row + place / shape[1], place % shape[1]}
                                         : hdf5::Extents{first_row + place};
  fail(Status::bad_input, "{}{} is {}; every value must be finite, so make the file again", dataset.where(),
       spelt(element), std::isnan(*bad) ? "NaN" : "infinite");
}

std::vector<double> read_reals(const hdf5::Dataset& dataset, const hdf5::Extents& shape) {
  require_shape(dataset, shape);
  require_written(dataset);
  Size count = 1;
  for (const Size extent : shape) count *= extent;
  std::vector<double> values(count);
  dataset.read(values);
  require_finite(dataset, 0, values);
  return values;
}

std::vector<int> read_labels(const hdf5::Dataset& dataset, Size count, int most) {
  std::vector<int> labels;
  for (const double value : read_reals(dataset, {count})) {
    if (value < 0 || value > most || value != std::trunc(value)) {
      fail(Status::bad_input, "{}[{}] is {}; each value must be {}", dataset.where(), labels.size(), value,
           most == 1 ? "1 or 0, for one spin" : fmt::format("a whole number from 0 to {}", most));
    }
    labels.push_back(static_cast<int>(value));
  }
  return labels;
}

Matrix read_symmetric(const hdf5::Dataset& dataset, Size size) {
  constexpr double rounding = 2e-7;  // Single precision is allowed.
  Matrix matrix;
  matrix.rows = matrix.columns = size;
  matrix.values = read_reals(dataset, {size, size});
  for (Size p = 0; p < size; ++p) {
    for (Size q = 0; q < p; ++q) {
      if (std::abs(matrix(p, q) - matrix(q, p)) > rounding * std::max(1.0, std::abs(matrix(p, q)))) {
        fail(Status::bad_input, "{} is not symmetric: {} is {} but {} is {}; store the whole matrix, in real orbitals",
             dataset.where(), spelt({p, q}), matrix(p, q), spelt({q, p}), matrix(q, p));
      }
      matrix(p, q) = matrix(q, p) = (matrix(p, q) + matrix(q, p)) / 2;
    }
  }
  return matrix;
}

}  // namespace torcc
