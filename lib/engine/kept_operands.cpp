#include "engine/kept_operands.hpp"

#include "kernel/loops.hpp"

namespace torcc {
namespace {

template <class Loop>
void on_threads(Size count, const Loop& loop) {
  constexpr Size chunk = Size{1} << 16;
#pragma omp parallel for
  for (Size begin = 0; begin < count; begin += chunk) loop(begin, std::min(chunk, count - begin));
}

}  // namespace

Panel KeptOperands::get(const PanelKey& key, const Panel& spare, Assembler& assembler) {
  const Precision wanted = spare.data().precision;
  const auto found = plan_.panels.find(key);
  if (found == plan_.panels.end() || (found->second.keeping == Keeping::fp32 && wanted == Precision::fp64)) {
    assembler.fill(spare);
    return spare;
  }
  const auto [keeping, offset] = found->second;
  const bool is_new = filled_.insert(key).second;
  const Panel kept = spare.at({memory_.data() + offset, keeping == Keeping::fp64 ? Precision::fp64 : Precision::fp32});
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
    on_threads(kept.size(), [&](Size n, Size count) { split(values + n, high + n, low + n, count); });
  } else if (wanted == Precision::fp64) {
    on_threads(kept.size(), [&](Size n, Size count) { join(high + n, low + n, values + n, count); });
  }
  return wanted == Precision::fp32 ? kept : spare;
}

}  // namespace torcc
