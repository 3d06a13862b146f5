#include "engine/kept_operands.hpp"

namespace torcc {

Panel KeptOperands::get(const PanelKey& key, const Panel& spare, Assembler& assembler) {
  const Precision wanted = spare.data().precision;
  const auto found = plan_.panels.find(key);
  if (found == plan_.panels.end() || (found->second.keeping == Keeping::fp32 && wanted == Precision::fp64)) {
    assembler.fill(spare);
    return spare;
  }
  const auto [keeping, offset] = found->second;
  const bool is_new = filled_.insert(key).second;
  const Panel kept = spare.at({memory_ + offset, keeping == Keeping::fp64 ? Precision::fp64 : Precision::fp32});
  if (keeping != Keeping::split) {
    TORCC_ASSERT(kept.data().precision == wanted);
    if (is_new) assembler.fill(kept);
    return kept;
  }

  auto* values = spare.data().as<double>();
  auto* high = kept.data().as<float>();
  float* low = high + kept.size();
  if (is_new) {
    assembler.fill(spare.at(values));
    processor_->split(values, high, low, kept.size());
  } else if (wanted == Precision::fp64) {
    processor_->join(high, low, values, kept.size());
  }
  return wanted == Precision::fp32 ? kept : spare;
}

}  // namespace torcc
