#pragma once

#include <memory>

#include "core/buffer.hpp"
#include "kernel/division.hpp"
#include "kernel/gemm.hpp"
#include "kernel/move.hpp"

namespace torcc {

struct Machine;
class Program;
struct Stage;
class Store;
class Tensor;

/// The dot of `count` numbers at `left` with the block that `right` fills in the workspace.
struct BlockDot {
  Reals left;
  Size count = 0;
  MoveList right;
};

/// Does the arithmetic of programs: this class on the rank's threads, a derived one on a device.
///
/// Operands are given by host address. A device may hold back what it writes to the store's blocks in memory, until
/// `publish` or `show`. All other host memory is read, and written, by the time a call returns.
class Processor {
 public:
  Processor() = default;
  Processor(const Processor&) = delete;
  Processor& operator=(const Processor&) = delete;
  virtual ~Processor() = default;

  virtual void apply(std::span<const MoveList> lists);
  virtual void gemm(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, double beta, MatrixView c);
  virtual void divide(std::span<const Division> divisions);
  virtual std::vector<double> dots(std::span<const BlockDot> dots);
  virtual void split(double* values, float* high, float* low, Size count);
  virtual void join(const float* high, const float* low, double* values, Size count);

  // Memory that is only ever handed back to the processor, and which the host must not touch.

  /// Stands in for a place in the workspace.
  virtual std::byte* panel_memory(std::byte* in_workspace) { return in_workspace; }
  /// For a stage's kept panels. If it is the host's, `owner` gets it.
  virtual std::byte* kept_memory(Size bytes, Buffer& owner) { return (owner = Buffer(bytes)).data(); }

  // Where the host and the processor meet.

  /// Before the store enters `next`.
  virtual void leave(const Stage& /*next*/) {}
  /// Once a stage has its workspace.
  virtual void enter(const Buffer& /*workspace*/) {}
  virtual void begin(const Program& /*program*/, std::size_t /*line*/) {}
  /// After each line. Gives the bytes that it copied to and from a device.
  virtual double end() { return 0; }
  /// Before a barrier, after which other ranks may read what this one has written.
  virtual void publish() {}
  /// Before the host reads a tensor.
  virtual void show(const Tensor& /*tensor*/) {}
  /// Before the host writes to a tensor.
  virtual void surrender(const Tensor& /*tensor*/) {}
  /// After a barrier, before which other ranks may have written to any tensor.
  virtual void refresh() {}
};

/// The processor that `machine` asks for.
std::unique_ptr<Processor> make_processor(const Machine& machine, const Store& store);

}  // namespace torcc
