#pragma once

#include "engine/slot_pool.hpp"
#include "plan/triple_memory.hpp"
#include "tensor/engine.hpp"

namespace torcc::triple {

Box box_of(const Indices& indices, const Binding& binding);
/// Of that box, in row-major order.
std::map<char, Size> dense_strides(const Indices& indices, const Binding& binding);

/// Gives the values of terms on boxes: read from the engine if they are stored, and multiplied out if they are defined.
class BoxReader {
 public:
  BoxReader(Engine& engine, const Buffers& buffers);

  /// Valid until the next call. They leave out the term's coefficient.
  struct Values {
    Reals data;
    std::map<char, Size> strides;
  };
  Values values(const Term& term, const Operand& operand, Binding binding);

  [[nodiscard]] double flops() const { return flops_; }

 private:
  using Key = std::pair<Tensor, Box>;
  /// Room for a factor that is not shared. A panel's pieces of depth all use the same one.
  struct Unshared {
    Buffer memory;
    Key holds;
  };

  Reals read(const Term& term, const Binding& binding);
  Reals factor(const Term& term, const Operand& operand, const Binding& binding, Unshared& unshared);

  Engine& engine_;
  Precision precision_;
  Buffer read_, product_;
  Unshared left_, right_;
  SlotPool<Key> shared_;
  double flops_ = 0;
};

}  // namespace torcc::triple
