#include "job/request.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "core/units.hpp"
#include "job/job_planner.hpp"
#include "job/keys.hpp"
#include "job/resources.hpp"

namespace torcc {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Request parse(const std::string& text, std::vector<std::string> flags = {}, const std::string& job = "in/job.ini") {
  flags.insert(flags.begin(), {"run", job});
  return parse_request(flags, [&](const auto&) { return text; });
}

std::string fault_of(const std::string& lines, const std::vector<std::string>& flags = {}) {
  return parse("integrals = h.h5\n" + lines, flags).fault.value_or("no fault");
}

TEST(Units, ReadsBytes) {
  EXPECT_EQ(parse_bytes("600MiB"), 600 << 20);
  EXPECT_EQ(parse_bytes("1.5 gb"), 1'500'000'000);
  EXPECT_EQ(parse_bytes("4G"), Size{4} << 30);
  EXPECT_EQ(parse_bytes("17B"), 17);
  for (const char* text : {"", "600", "MiB", "-1GB", "1,5GB", "1GB2", "4 Gigs", "1.2.3GB", "99999999PiB"}) {
    EXPECT_EQ(parse_bytes(text), std::nullopt) << text;
  }
}

TEST(Units, ReadsDurations) {
  for (const auto& [text, seconds] : std::vector<std::pair<const char*, double>>{{"90s", 90},
                                                                                 {"30 min", 1800},
                                                                                 {"1H30M", 5400},
                                                                                 {"1.5h", 5400},
                                                                                 {"2 days", 172800},
                                                                                 {"0", 0},
                                                                                 {"0s", 0},
                                                                                 {"12:00:00", 43200},
                                                                                 {"100:01:02", 360062},
                                                                                 {"1-12:00:00", 129600}}) {
    EXPECT_EQ(parse_duration(text), seconds) << text;
  }
  for (const char* text :
       {"", "30", "12:30", "1:60:00", "::", "-1:00:00", "1:-1:00", "1-2-3:00:00", "-5s", "5ms", "h"}) {
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
  }
}

TEST(Units, Formats) {
  EXPECT_EQ(format_bytes(600 << 20), "600 MiB");
  EXPECT_EQ(format_duration(0.25), "0.25 s");
  EXPECT_EQ(format_duration(725), "12 min 5 s");
  EXPECT_EQ(format_duration(12000), "3 h 20 min");
  EXPECT_EQ(format_count(1.5e12, "Flop"), "1.50 TFlop");
}

TEST(Units, FormattedBytesReadBack) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const double bytes = std::exp2(std::uniform_real_distribution(10.0, 55.0)(random));
    EXPECT_NEAR(parse_bytes(format_bytes(bytes)).value_or(0) / bytes, 1, 0.006);
  }
}

TEST(JobFile, PathsAreRelativeToItAndFlagsToTheShell) {
  const Settings settings = parse("integrals = h.h5\nguess = /other.h5", {"--results", "out.json"}).settings;
  EXPECT_EQ(settings.integrals, "in/h.h5");
  EXPECT_EQ(settings.guess, "/other.h5");
  EXPECT_EQ(settings.checkpoint, "in/job.chk.h5");
  EXPECT_EQ(settings.results, "out.json");
}

TEST(JobFile, JobsOfAScanKeepTheirFilesApart) {
  EXPECT_EQ(parse("", {}, "scan-1.5").settings.results, "scan-1.5.json");
  EXPECT_EQ(parse("", {}, "scan-1.5.ini").settings.results, "scan-1.5.json");
}

TEST(JobFile, ReadsAsPeopleSaveAndType) {
  for (const std::string text : {
           "integrals = \"é #1.h5\"\nmethod = ccsd(t)\nenergy-tolerance = 1e-9\n",
           "\xEF\xBB\xBFintegrals = 'é #1.h5' # why\r\n\r\nmethod=ccsd(t)#why\r\nenergy-tolerance = 1e-9",
           "[job]\r\tINTEGRALS\t=\t“é #1.h5”\rMethod = \"CCSD(T)\"\r; why\renergy_tolerance = 1.0D-9\r",
           "integrals\xC2\xA0=\xC2\xA0\"é #1.h5\"\nmethod = ccsd(t)\xC2\xA0\nenergy-tolerance = +0.000000001\n",
       }) {
    const Request request = parse(text);
    EXPECT_EQ(request.fault, std::nullopt);
    const Settings& settings = request.settings;
    EXPECT_EQ(settings.integrals, "in/é #1.h5");
    EXPECT_EQ(settings.method, Method::ccsd_t);
    EXPECT_EQ(settings.ccsd.energy_tolerance, 1e-9);
  }
}

TEST(JobFile, AFlagWinsEvenOverABadValue) {
  const Request request = parse("integrals = h.h5\nmax-iterations = many", {"--max-iterations=7"});
  EXPECT_EQ(request.fault, std::nullopt);
  EXPECT_EQ(request.settings.ccsd.max_iterations, 7);
}

TEST(JobFile, SuggestsTheNearestKey) {
  for (const auto& [typed, meant] :
       std::vector<std::pair<std::string, std::string>>{{"max-iteratons", "max-iterations"},
                                                        {"maxiter", "max-iterations"},
                                                        {"frozen", "frozen-core"},
                                                        {"mem", "memory"},
                                                        {"diis", "diis-size"}}) {
    EXPECT_THAT(fault_of(typed + " = 5"), AllOf(HasSubstr("line 2"), HasSubstr("'" + meant + "'")));
    EXPECT_THAT(fault_of("", {"--" + typed, "5"}), HasSubstr("'" + meant + "'"));
  }
}

TEST(JobFile, NamesTheLineOfEachFault) {
  for (const char* line : {"method = ccsdt",
                           "method: ccsd",
                           "method =",
                           "method = \"ccsd",
                           "method = 'ccsd' x",
                           "frozen-core = -1",
                           "frozen-core = 1.5",
                           "max-iterations = 0",
                           "max-iterations = 1.000",
                           "max-iterations = 99999999999999999999",
                           "energy-tolerance = 0",
                           "energy-tolerance = nan",
                           "level-shift = 0,5",
                           "level-shift = -1",
                           "memory = 600",
                           "memory = 0GB",
                           "walltime = 0s",
                           "walltime = 12:30",
                           "checkpoint = no",
                           "results = run#1.json",
                           "device = gpu",
                           "backend = mpi",
                           "storage = tape",
                           "scratch = run#1",
                           "tiles = 32",
                           "reduction = locks",
                           "torus = 4x",
                           "integrals = other.h5",
                           "ranks = 4",
                           "= 4"}) {
    EXPECT_THAT(fault_of(line), HasSubstr("in/job.ini, line 2")) << line;
  }
}

TEST(JobFile, StillSaysWhereResultsGoAfterAFault) {
  const Request request =
      parse("methd = ccsd\nresults = out.json\nintegrals = out.json\nguess = g.h5\ncheckpoint = c.h5");
  EXPECT_THAT(*request.fault, HasSubstr("methd"));
  EXPECT_EQ(request.settings.results, "in/out.json");
  EXPECT_EQ(request.settings.integrals, "in/out.json") << "or the results would overwrite it unnoticed";
}

TEST(JobFile, RefusesWhatIsNoJobFile) {
  EXPECT_THAT(*parse("").fault, HasSubstr("integrals is missing"));
  EXPECT_THAT(*parse(std::string("\xFF\xFEi\0n\0", 6)).fault, HasSubstr("UTF-16"));
  EXPECT_THAT(*parse(std::string(job_file_limit + 1, '\n')).fault, HasSubstr("1 MiB"));
  const Request integrals = parse(" &fci NORB=2");
  EXPECT_THAT(*integrals.fault, HasSubstr("no job file"));
  EXPECT_TRUE(integrals.settings.results.empty());
}

TEST(CommandLine, EachCommandHasItsOwnFlags) {
  const auto request = [](const std::vector<std::string>& words) {
    return parse_request(words, [](const auto&) { return "integrals = h.h5"; });
  };
  EXPECT_EQ(request({"plan", "job.ini", "--ranks", "8"}).ranks, std::vector{8});
  EXPECT_NE(request({"run", "job.ini", "--ranks", "8"}).fault, std::nullopt);
  EXPECT_EQ(request({"import", "FCIDUMP", "-o", "h.h5"}).output, "h.h5");
  EXPECT_THAT(*request({"import", "FCIDUMP"}).fault, HasSubstr("-o"));
  EXPECT_THAT(*request({"run", "a.ini", "b.ini"}).fault, HasSubstr("b.ini"));
  EXPECT_EQ(request({"run", "--help"}).command, Command::help);
  EXPECT_THROW(request({}), Error);
  EXPECT_THROW(request({"run"}), Error);
  EXPECT_THROW(request({"rnu", "job.ini"}), Error);
}

TEST(CommandLine, TheLastOfARepeatedFlagWins) {
  EXPECT_TRUE(parse("", {"--torus", "auto", "--torus", "2x2"}).settings.torus.has_value());
  EXPECT_FALSE(parse("", {"--torus", "2x2", "--torus", "auto"}).settings.torus.has_value());
  EXPECT_EQ(parse("", {"--tiles", "large", "--tiles", "auto"}).settings.tile_size, std::nullopt);
}

TEST(CommandLine, PlanTakesAListOfRankCounts) {
  const auto request = [](const std::string& ranks) {
    return parse_request({"plan", "job.ini", "--ranks", ranks}, [](const auto&) { return "integrals = h.h5"; });
  };
  EXPECT_EQ(request("64, 8,512").ranks, (std::vector{64, 8, 512}));
  for (const char* bad : {"4,096", "1,,2", ",", "1;2", "0", "2,-1"}) EXPECT_NE(request(bad).fault, std::nullopt) << bad;
}

TEST(JobFile, RefusesKeysThatDoNotGoTogether) {
  EXPECT_THAT(fault_of("torus-map = hosts"), HasSubstr("torus = "));
  EXPECT_THAT(fault_of("device = cuda\nbackend = scalapack"), HasSubstr("backend = rma"));
}

TEST(JobFile, ReadsEachChoiceAsItIsReported) {
  for (const Backend backend : {Backend::threads, Backend::rma, Backend::scalapack}) {
    EXPECT_EQ(parse("", {"--backend", name_of(backend)}).settings.backend, backend);
  }
  for (const Technique technique : all_techniques) {
    EXPECT_EQ(parse("", {"--reduction", name_of(technique)}).settings.reduction, technique);
  }
  EXPECT_EQ(parse("backend = Auto").settings.backend, std::nullopt);
}

TEST(Manual, ListsEveryKey) {
  std::string manual;
  std::getline(std::ifstream(TORCC_SOURCE_DIR "/docs/running.md"), manual, '\0');
  for (const Key& key : job_keys()) EXPECT_THAT(manual, HasSubstr(fmt::format("`{}`", key.name)));
}

TEST(Manual, ListsEveryRate) {
  std::string manual;
  std::getline(std::ifstream(TORCC_SOURCE_DIR "/docs/calibrate.md"), manual, '\0');
  for (const Rate& rate : all_rates()) EXPECT_THAT(manual, HasSubstr(fmt::format("`{}`", rate.name)));
}

TEST(FewestNodes, AreFoundInAFewTrials) {
  std::mt19937 random(2);
  const auto draw = [&](double bits) {
    return static_cast<Size>(std::exp2(std::uniform_real_distribution(0.0, bits)(random)));
  };
  int trials = 0;
  constexpr int searches = 500, most = 4096;
  for (int search = 0; search < searches; ++search) {
    const Size each = draw(21), shared = draw(32), ceiling = Size{1} << 20;
    const auto need = [&](int nodes) { return ++trials, each + ceil_div(shared, nodes); };
    const int start = static_cast<int>(draw(12));
    const Size fewest = each < ceiling ? ceil_div(shared, ceiling - each) : most + 1;
    EXPECT_EQ(least_count(need, start, need(start), ceiling, most),
              fewest <= most ? std::optional(fewest) : std::nullopt);
  }
  EXPECT_LT(trials, 5 * searches);
}

CgroupLimits limits_with(const std::vector<std::pair<std::string, std::string>>& files) {
  const auto root = std::filesystem::temp_directory_path() / fmt::format("torcc-cgroup-{}", getpid());
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const CgroupLimits limits = cgroup_limits(root);
  std::filesystem::remove_all(root);
  return limits;
}

TEST(Cgroups, TheTightestAncestorCounts) {
  const CgroupLimits limits = limits_with({{"proc/self/cgroup", "0::/job/step"},
                                           {"sys/fs/cgroup/job/memory.max", "1000"},
                                           {"sys/fs/cgroup/job/cpu.max", "max 100000"},
                                           {"sys/fs/cgroup/job/step/memory.max", "max"},
                                           {"sys/fs/cgroup/job/step/cpu.max", "250000 100000"},
                                           {"sys/fs/cgroup/other/memory.max", "1"}});
  EXPECT_EQ(limits.bytes, 1000);
  EXPECT_EQ(limits.cpus, 2.5);
}

TEST(Cgroups, ReadsVersionOne) {
  const CgroupLimits limits = limits_with({{"proc/self/cgroup", "4:memory:/job\n2:cpu,cpuacct:/job"},
                                           {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712"},
                                           {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "4096"},
                                           {"sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "-1"},
                                           {"sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000"}});
  EXPECT_EQ(limits.bytes, 4096);
  EXPECT_EQ(limits.cpus, std::nullopt);
}

}  // namespace
}  // namespace torcc
