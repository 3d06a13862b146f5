#pragma once

namespace torcc {

/// How fast a machine is, for the cost model.
struct Rates {
  double flops = 50e9;  ///< Of one rank's GEMM in fp64.
  double link_bytes_per_second = 10e9, link_latency = 2e-6;
};

}  // namespace torcc
