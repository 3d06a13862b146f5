#pragma once

#include <array>
#include <cstdint>

/// Marks a function that both the host and a GPU can call.
#ifdef __CUDACC__
#define TORCC_ON_BOTH __host__ __device__
#else
#define TORCC_ON_BOTH
#endif

namespace torcc {

/// The number at `counter` of a seed's stream, in [0, 1): the first 53 bits of Philox4x32-10 (Salmon, Moraes, Dror and
/// Shaw). Saved progress of (T) depends on these very numbers.
TORCC_ON_BOTH inline double uniform_number(std::uint64_t seed, std::uint64_t counter) {
  const auto low = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); };
  std::array<std::uint32_t, 4> x{low(counter), low(counter >> 32), 0, 0};
  std::array<std::uint32_t, 2> key{low(seed), low(seed >> 32)};
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * x[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * x[2];
    x = {low(second >> 32) ^ x[1] ^ key[0], low(second), low(first >> 32) ^ x[3] ^ key[1], low(first)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return static_cast<double>((std::uint64_t{x[0]} << 21) | (x[1] >> 11)) * 0x1p-53;
}

}  // namespace torcc
