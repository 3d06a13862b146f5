// Any job file gives valid settings or a message.

#include <cstdint>

#include "core/error.hpp"
#include "job/request.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  const torcc::Request request = torcc::parse_request(
      {"run", "job.ini"}, [&](const auto&) { return std::string(reinterpret_cast<const char*>(bytes), size); });
  const torcc::Settings& settings = request.settings;
  TORCC_ASSERT(request.fault || !settings.integrals.empty());
  TORCC_ASSERT(settings.ccsd.max_iterations > 0 && settings.ccsd.energy_tolerance > 0);
  TORCC_ASSERT(settings.memory.value_or(1) > 0 && settings.walltime.value_or(1) > 0);
  return 0;
}
