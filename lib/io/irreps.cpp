#include "io/irreps.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace torcc {
namespace {

/// A product of labels: bit k is set if the k-th distinct label occurs an odd number of times.
using Product = std::uint64_t;
constexpr int most_labels = 64;
constexpr int most_generators = 3;
constexpr double vanishing = 1e-7;

/// The products known to be totally symmetric: a vector space over GF(2), in echelon form.
class SymmetricProducts {
 public:
  void add(Product product) {
    product = reduced(product);
    if (product != 0) basis_[std::bit_width(product) - 1] = product;
  }

  /// The product's coordinates on the labels that no relation fixes. Any three of them are valid characters.
  [[nodiscard]] int irrep(Product product) const {
    product = reduced(product);
    int irrep = 0;
    for (int bit = 0, generator = 0; bit < most_labels && generator < most_generators; ++bit) {
      if (basis_[bit] == 0) irrep |= static_cast<int>(product >> bit & 1) << generator++;
    }
    return irrep;
  }

 private:
  [[nodiscard]] Product reduced(Product product) const {
    for (int bit = static_cast<int>(std::bit_width(product)) - 1; bit >= 0; --bit) {
      if ((product >> bit & 1) != 0) product ^= basis_[bit];
    }
    return product;
  }

  std::array<Product, most_labels> basis_{};
};

/// Each orbital's label as a product, or nothing if there are too many labels.
std::vector<Product> as_products(const std::vector<Size>& labels) {
  std::vector<Size> distinct;
  std::vector<Product> products;
  for (const Size label : labels) {
    const Size place = std::ranges::find(distinct, label) - distinct.begin();
    if (place == most_labels) return {};
    if (place == std::ssize(distinct)) distinct.push_back(label);
    products.push_back(Product{1} << place);
  }
  return products;
}

/// All the pairs that one Cholesky vector couples have the same symmetry.
void add_vector(const double* vector, const std::vector<Product>& pairs, SymmetricProducts& symmetric) {
  const double* peak = std::ranges::max_element(vector, vector + pairs.size(), {}, [](double x) { return x * x; });
  const Product of_peak = pairs[peak - vector];
  for (std::size_t pq = 0; pq < pairs.size(); ++pq) {
    if (std::abs(vector[pq] * *peak) > vanishing) symmetric.add(pairs[pq] ^ of_peak);
  }
}

}  // namespace

std::vector<int> xor_irreps(const ForeignHamiltonian& hamiltonian) {
  const std::vector<Product> orbitals = as_products(hamiltonian.labels);
  if (orbitals.empty()) return {};
  SymmetricProducts symmetric;
  symmetric.add(orbitals[0]);  // Integrals have an even number of orbitals, so one irrep is free to choose.
  std::vector<Product> pairs;
  const Size n = hamiltonian.orbitals;
  for (Size set = 0; set < hamiltonian.sets(); ++set) {
    for (Size p = 0; p < n; ++p) {
      for (Size q = 0; q <= p; ++q) {
        pairs.push_back(orbitals[set * n + p] ^ orbitals[set * n + q]);
        if (std::abs(hamiltonian.one_electron[set](p, q)) > vanishing) symmetric.add(pairs.back());
      }
    }
  }
  for (Size Q = 0; Q < hamiltonian.factors.count; ++Q) add_vector(hamiltonian.factors.row(Q), pairs, symmetric);
  std::vector<int> irreps(orbitals.size());
  std::ranges::transform(orbitals, irreps.begin(), [&](Product orbital) { return symmetric.irrep(orbital); });
  return std::ranges::max(irreps) == 0 ? std::vector<int>() : irreps;
}

}  // namespace torcc
