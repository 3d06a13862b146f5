#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "job/calibration_file.hpp"
#include "job/energy_meter.hpp"

namespace torcc {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class InAFolder : public testing::Test {
 protected:
  InAFolder() { fs::create_directories(folder); }
  ~InAFolder() override { fs::remove_all(folder); }

  fs::path write(const std::string& name, const std::string& text) {
    fs::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
    return folder / name;
  }

  const fs::path folder = fs::temp_directory_path() / fmt::format("torcc-calibration-{}", getpid());
};

class CalibrationFile : public InAFolder {
 protected:
  static std::string with(const std::string& rest) { return R"({"format": "torcc-calibration", )" + rest + "}"; }

  std::string fault_of(const std::string& text) {
    try {
      read_calibration(write("rates.json", text));
    } catch (const Error& error) {
      return error.status() == Status::bad_input ? error.what() : "another status";
    }
    return "no fault";
  }
};

TEST_F(CalibrationFile, ReadsBackWhatWasMeasured) {
  Calibration calibration;
  calibration.set(&Rates::flops, 123e9);
  calibration.set(&Rates::network_overlap, -0.1);
  calibration.rates.link_latency = 1;
  calibration.rates.reductions.techniques[2].merge[5] = 0.25;
  calibration.reduction_trials.emplace_back();
  write_calibration(calibration, folder / "rates.json");
  const Rates rates = read_calibration(folder / "rates.json");
  EXPECT_EQ(rates.flops, 123e9);
  EXPECT_EQ(rates.network_overlap, 0) << "noise must not make a file that is then refused";
  EXPECT_EQ(rates.link_latency, Rates().link_latency) << "it was not measured";
  EXPECT_EQ(rates.reductions.techniques[2].merge[5], 0.25);
}

TEST_F(CalibrationFile, MayBeEditedByHand) {
  const std::string text =
      "\xEF\xBB\xBF" + with("\r\n\"version\": 1.0,\r\n\"rates\": {\"flops\": 50000000000}") + "\r\n";
  EXPECT_EQ(read_calibration(write("rates.json", text)).flops, 50e9);
}

TEST_F(CalibrationFile, NamesEachFault) {
  const auto rates = [](const std::string& text) { return with(R"("version": 1, "rates": )" + text); };
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "not valid JSON"},
           {rates("{"), "not valid JSON"},
           {std::string(100'000, '['), "not valid JSON"},
           {std::string("\xFF\xFE{\0", 4), "UTF-16"},
           {std::string(2 << 20, ' '), "1 MiB"},
           {"[1]", "format"},
           {R"({"success": true})", "format"},
           {with(R"("version": 2, "rates": {})"), "version"},
           {rates("3"), "rates"},
           {rates(R"({"flops": 0})"), "flops must be a number"},
           {rates(R"({"flops": "5e10"})"), "flops must be a number"},
           {rates(R"({"link_latency": -1})"), "link_latency must be a number"},
           {rates(R"({"link_latncy": 1})"), "the nearest is link_latency"},
           {rates(R"({}, "reductions": [])"), "reductions"},
           {rates(R"({}, "reductions": {"team_seconds": 0, "replication": 1})"), "reductions.replication"}}) {
    EXPECT_THAT(fault_of(text), testing::AllOf(HasSubstr("rates.json"), HasSubstr(cause))) << text.substr(0, 100);
  }
  EXPECT_THROW(read_calibration(folder / "absent.json"), Error);
  EXPECT_THROW(read_calibration(folder), Error);
}

class Powercap : public InAFolder {
 protected:
  void zone(const std::string& path, const std::string& name, int joules) {
    write(path + "/name", name + "\n");
    write(path + "/max_energy_range_uj", "100000000\n");
    write(path + "/energy_uj", fmt::format("{}000000\n", joules));
  }
  void all_zones(int joules) {
    zone("intel-rapl:0", "package-0", joules);
    zone("intel-rapl:1", "package-1", joules);
    zone("intel-rapl:0:0", "core", joules);
    zone("intel-rapl:0:1", "dram", joules);
    zone("intel-rapl:2", "psys", joules);
    zone("intel-rapl-mmio:0", "package-0", joules);
  }
};

TEST_F(Powercap, AddsPackagesAndMemoryThroughEveryWrap) {
  all_zones(10);
  EnergyCounters counters(folder);
  for (int used = 0; used < 400; used += 70) {
    all_zones((10 + used) % 100);
    EXPECT_NEAR(counters.joules().value_or(-1), 3 * used, 1e-9);
  }
}

TEST_F(Powercap, GivesNothingRatherThanAPart) {
  EXPECT_EQ(EnergyCounters(folder / "absent").joules(), std::nullopt);
  all_zones(10);
  EnergyCounters counters(folder);
  fs::remove(folder / "intel-rapl:1/energy_uj");
  EXPECT_EQ(counters.joules(), std::nullopt);
  EXPECT_EQ(EnergyCounters(folder).joules(), std::nullopt);
  all_zones(20);
  EXPECT_EQ(counters.joules(), std::nullopt) << "it may have missed a wrap";
}

}  // namespace
}  // namespace torcc
