#include "tensor/triple_sum.hpp"

namespace torcc {

Permutations P(const Indices& x, const Indices& y, const Indices& z, double sign) {
  return {{{}, {{Exchange{x, y}}, sign}, {{Exchange{x, z}}, sign}}};
}

}  // namespace torcc
