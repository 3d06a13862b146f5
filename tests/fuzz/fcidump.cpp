// Any FCIDUMP, with any occupation key, gives a sound Hamiltonian or a message. A first line that begins with '@'
// is the key.

#include "io/fcidump.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "io/import.hpp"

namespace {

torcc::IntegralsHeader import_text(std::string_view text) {
  constexpr torcc::Size memory = 1 << 20;
  const auto occupied = torcc::parse_occupation(text.starts_with('@') ? text.substr(1, text.find('\n') - 1) : "");
  torcc::LineReader lines("FCIDUMP", [&](std::span<char> into) {
    const std::size_t count = text.copy(into.data(), into.size());
    text.remove_prefix(count);
    return count;
  });
  return torcc::make_header(torcc::read_fcidump(lines, memory), occupied);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  try {
    const torcc::IntegralsHeader header = import_text({reinterpret_cast<const char*>(bytes), size});
    TORCC_ASSERT(std::isfinite(header.reference_energy) && header.auxiliary > 0);
    for (const torcc::SpinOrbitals& spin : header.spins) {
      TORCC_ASSERT(std::ranges::all_of(spin.fock.values, [](double value) { return std::isfinite(value); }));
      TORCC_ASSERT(std::ranges::all_of(spin.irreps, [](int irrep) { return irrep >= 0 && irrep < 8; }));
    }
  } catch (const torcc::Error& error) {
    TORCC_ASSERT(error.status() == torcc::Status::bad_input || error.status() == torcc::Status::does_not_fit);
  }
  return 0;
}
