#include "job/request.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <boost/program_options.hpp>
#include <cstdlib>
#include <map>
#include <sstream>

#include "core/error.hpp"
#include "core/text.hpp"
#include "job/keys.hpp"

namespace torcc {
namespace {

namespace po = boost::program_options;
using Keys = std::vector<Key>;

constexpr std::array<std::string_view, 8> command_names{"help",   "version", "run",   "plan",
                                                        "import", "inspect", "bench", "calibrate"};
constexpr std::size_t most_lines = 10000;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF", no_break_space = "\xC2\xA0";
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> quotes{
    {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}}};

/// A user's text, made safe and short enough for a message.
std::string shown(std::string_view text) {
  constexpr std::size_t longest = 100;
  std::string safe(text.substr(0, longest));
  std::ranges::replace_if(
      safe, [](unsigned char letter) { return letter < ' ' && letter != '\t'; }, '?');
  return text.size() > longest ? safe + "..." : safe;
}

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : {std::string_view(" "), {"\t"}, {"\f"}, no_break_space, byte_order_mark}) {
      while (text.starts_with(blank)) text.remove_prefix(blank.size());
      while (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string key_name(std::string_view typed) {
  std::string name = lower_case(trimmed(typed));
  std::ranges::replace(name, '_', '-');
  return name;
}

Keys keys_of(Command command) {
  Keys keys;
  const auto add = [&](std::span<const Key> more) { keys.insert(keys.end(), more.begin(), more.end()); };
  if (command == Command::run || command == Command::plan) add(job_keys());
  if (command == Command::plan) add(plan_flags());
  if (command == Command::import) add(import_flags());
  const auto borrow = [&](std::span<const std::string_view> names) {
    std::ranges::copy_if(job_keys(), std::back_inserter(keys),
                         [&](const Key& key) { return std::ranges::count(names, key.name) > 0; });
  };
  if (command == Command::bench) add(bench_flags()), borrow(bench_job_keys());
  if (command == Command::calibrate) add(calibrate_flags()), borrow(calibrate_job_keys());
  return keys;
}

const Key& find_key(std::span<const Key> keys, const Entry& entry) {
  const auto found = std::ranges::find(keys, entry.key, &Key::name);
  if (found != keys.end()) return *found;
  if (keys.empty()) fail(Status::bad_input, "{}: this command takes no flags", entry.origin);
  std::vector<std::string_view> names;
  for (const Key& key : keys) names.push_back(key.name);
  fail(Status::bad_input, "{}: unknown key '{}'; the nearest is '{}', and torcc --help lists them all", entry.origin,
       shown(entry.key), nearest(shown(entry.key), names));
}

void apply(const Key& key, const Entry& entry, Request& request) {
  if (entry.value.empty() && !key.is_switch())
    fail(Status::bad_input, "{}: {} has no value; give one or leave it out", entry.origin, key.name);
  try {
    key.apply(entry, request);
  } catch (const Error& error) {
    fail(Status::bad_input, "{}: {} cannot be '{}': {}", entry.origin, key.name, shown(entry.value), error.what());
  }
}

void keep_first_fault(Request& request, const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    if (!request.fault) request.fault = error.what();
  }
}

/// What stands between quotes, where '#' starts no comment; nothing if `rest` does not start with one.
std::optional<std::string> quoted_value(std::string_view rest, const std::string& origin) {
  for (const auto& [open, close] : quotes) {
    if (!rest.starts_with(open)) continue;
    const std::size_t end = rest.find(close, open.size());
    if (end == std::string_view::npos) fail(Status::bad_input, "{}: the quote is not closed", origin);
    const std::string_view after = trimmed(rest.substr(end + close.size()));
    if (!after.empty() && after[0] != '#') fail(Status::bad_input, "{}: '{}' follows the quotes", origin, shown(after));
    return std::string(rest.substr(open.size(), end - open.size()));
  }
  return std::nullopt;
}

/// Boost reads one line at a time, as its errors name no line. Comments and section headings give nothing.
std::optional<Entry> parse_line(std::string_view line, const std::string& origin) {
  if (line.starts_with(';')) return std::nullopt;
  std::istringstream stream{std::string(line)};
  const po::options_description none;
  std::vector<po::option> options;
  try {
    options = po::parse_config_file(stream, none, true).options;
  } catch (const po::error&) {
    fail(Status::bad_input, "{}: '{}' is not of the form key = value; start a comment with #", origin, shown(line));
  }
  if (options.empty()) return std::nullopt;
  Entry entry{key_name(options[0].string_key), std::string(trimmed(options[0].value[0])), origin};
  const std::string_view rest = trimmed(line.substr(line.find('=') + 1));
  if (const std::optional<std::string> value = quoted_value(rest, origin)) {
    entry.value = *value;
  } else if (rest.substr(entry.value.size()).starts_with('#') && find_key(job_keys(), entry).is_path()) {
    fail(Status::bad_input, "{}: # starts a comment; quote the path, or put a space before the comment", origin);
  }
  return entry;
}

std::vector<std::string> job_lines(std::string text, const std::string& name) {
  if (std::ssize(text) > job_file_limit) fail(Status::bad_input, "{}: a job file may be 1 MiB at most", name);
  if (text.find('\0') != std::string::npos) {
    fail(Status::bad_input, "{}: it is UTF-16, or no text at all; save the job file as UTF-8", name);
  }
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.emplace_back(trimmed(line));
  if (lines.size() > most_lines) fail(Status::bad_input, "{}: a job file may have {} lines at most", name, most_lines);
  return lines;
}

/// A flag hides the file's value for its key, good or bad.
void apply_job_file(const std::string& text, const std::vector<Entry>& flags, Request& request) {
  const std::filesystem::path& job = request.settings.job;
  std::map<std::string, int> first_lines;
  int number = 0;
  for (const std::string& line : job_lines(text, job.string())) {
    const std::string origin = fmt::format("{}, line {}", job.string(), ++number);
    keep_first_fault(request, [&] {
      std::optional<Entry> entry = parse_line(line, origin);
      if (!entry) return;
      const Key& key = find_key(job_keys(), *entry);
      const int first = first_lines.emplace(entry->key, number).first->second;
      if (first != number) fail(Status::bad_input, "{}: {} is also on line {}; keep one", origin, key.name, first);
      entry->folder = job.parent_path();
      if (std::ranges::find(flags, entry->key, &Entry::key) == flags.end()) apply(key, *entry, request);
    });
  }
}

/// Users who name the integrals in place of a job file must not have results written beside them.
void refuse_integrals(std::string_view text, const std::filesystem::path& job) {
  const std::size_t first = std::min(text.find_first_not_of(" \t\r\n"), text.size());
  if (text.starts_with("\x89HDF") || text.starts_with("\x1f\x8b") || boost::istarts_with(text.substr(first), "&FCI")) {
    fail(Status::bad_input, "{0} holds data and is no job file; write one with the line: integrals = {0}",
         job.string());
  }
}

void read_job(const std::filesystem::path& job, const JobReader& read, const std::vector<Entry>& flags,
              Request& request) {
  const std::string text = read(job);
  refuse_integrals(text, job);
  // The ".5" of "scan-1.5" is no extension: "scan-1.6" must get other files.
  const std::string extension = job.extension();
  const bool numbered = extension.find_first_not_of(".0123456789") == std::string::npos;
  const std::string stem = numbered ? job : std::filesystem::path(job).replace_extension();
  request.settings.job = job;
  request.settings.results = stem + ".json";
  request.settings.checkpoint = stem + ".chk.h5";
  keep_first_fault(request, [&] { apply_job_file(text, flags, request); });
}

struct CommandLine {
  std::vector<std::string> words;
  std::vector<Entry> flags;
};

CommandLine split(const std::vector<std::string>& arguments) {
  po::options_description known;
  known.add_options()("help,h", "")("version", "")("output,o", po::value<std::string>());
  for (const std::span<const Key> keys : {job_keys(), plan_flags(), bench_flags()}) {
    for (const Key& key : keys) {
      key.is_switch() ? known.add_options()(key.name.data(), "")
                      : known.add_options()(key.name.data(), po::value<std::string>());
    }
  }
  namespace style = po::command_line_style;
  po::command_line_parser parser(arguments);
  parser.options(known).allow_unregistered().style(style::unix_style ^ style::allow_guessing);
  CommandLine line;
  try {
    for (const po::option& option : parser.run().options) {
      const std::string value = option.value.empty() ? "" : option.value[0];
      if (option.position_key >= 0) {
        line.words.push_back(value);
      } else {
        line.flags.push_back({option.string_key, value, "flag " + shown(option.original_tokens[0])});
      }
    }
  } catch (const po::error& error) {
    fail(Status::bad_input, "{}; see torcc --help", error.what());
  }
  return line;
}

Command command_of(const CommandLine& line) {
  for (const Entry& flag : line.flags) {
    if (flag.key == "help") return Command::help;
    if (flag.key == "version") return Command::version;
  }
  if (line.words.empty()) fail(Status::bad_input, "no command: try torcc run JOB.ini, or torcc --help");
  const auto* found = std::ranges::find(command_names, line.words[0]);
  if (found != command_names.end()) return Command(found - command_names.begin());
  const std::string word = shown(line.words[0]);
  fail(Status::bad_input, "unknown command '{}'; try torcc {} FILE, or torcc --help", word,
       word.find('.') != std::string::npos ? "run" : nearest(word, command_names));
}

bool takes_file(Command command) { return command != Command::bench && command != Command::calibrate; }

void check_together(const CommandLine& line, const Request& request) {
  const Settings& settings = request.settings;
  const std::size_t words = takes_file(request.command) ? 2 : 1;
  if (line.words.size() > words) fail(Status::bad_input, "'{}' is one file too many", shown(line.words[words]));
  if (takes_file(request.command) && settings.integrals.empty()) {
    fail(Status::bad_input, "{}: the key integrals is missing; add the line: integrals = FILE", settings.job.string());
  }
  if (settings.torus_map && !settings.torus) {
    fail(Status::bad_input, "torus-map needs the shape of the torus; add the key torus, as in torus = 8x8x4");
  }
  if (settings.cuda && settings.backend.value_or(Backend::rma) != Backend::rma) {
    fail(Status::bad_input, "device = cuda needs backend = rma; leave the key backend out");
  }
  if (request.command == Command::import && request.output.empty()) {
    fail(Status::bad_input, "import needs the file to write: add -o FILE.h5");
  }
}

std::string describe(std::span<const Key> keys) {
  std::string text;
  for (const Key& key : keys)
    text += fmt::format("  --{:<27}{}\n", fmt::format("{} {}", key.name, key.placeholder), key.help);
  return text;
}

std::string listed(std::span<const std::string_view> names) {
  constexpr std::size_t names_in_a_line = 8;
  std::string text;
  for (std::size_t n = 0; n < names.size(); ++n) {
    text += fmt::format("{}--{}", n == 0 ? "" : n % names_in_a_line == 0 ? "\n      " : " ", names[n]);
  }
  return text;
}

}  // namespace

Request parse_request(const std::vector<std::string>& arguments, const JobReader& read) {
  const CommandLine line = split(arguments);
  Request request{command_of(line)};
  if (request.command == Command::help || request.command == Command::version) return request;
  const Keys keys = keys_of(request.command);
  const std::size_t words = takes_file(request.command) ? 2 : 1;
  if (line.words.size() != words) {  // An unknown flag leaves its value among the words.
    for (const Entry& flag : line.flags) keep_first_fault(request, [&] { find_key(keys, flag); });
  }
  if (line.words.size() < words) fail(Status::bad_input, "torcc {} needs a file; see torcc --help", line.words[0]);
  if (const char* file = std::getenv("TORCC_CALIBRATION"); file != nullptr && *file != 0) {
    request.settings.calibration = file;
  }
  if (request.command == Command::run || request.command == Command::plan) {
    keep_first_fault(request, [&] { read_job(line.words[1], read, line.flags, request); });
  } else if (takes_file(request.command)) {
    request.settings.integrals = line.words[1];
  }
  for (const Entry& flag : line.flags) keep_first_fault(request, [&] { apply(find_key(keys, flag), flag, request); });
  keep_first_fault(request, [&] { check_together(line, request); });
  return request;
}

std::string help_text() {
  return fmt::format(R"(torcc computes MP2, CCSD and CCSD(T) energies on any number of MPI ranks.

Usage:
  mpiexec -n N torcc run JOB.ini   Run a job, or carry it on from its checkpoint
  torcc plan JOB.ini --ranks N     Predict its memory, operations and time
  torcc import FILE -o H.h5        Turn an FCIDUMP or TREXIO file into a Hamiltonian file
  torcc inspect FILE               Describe and verify a Hamiltonian or a checkpoint
  mpiexec -n N torcc bench --occupied O --virtual V --auxiliary N
                                   Time iterations on a synthetic Hamiltonian
  mpiexec -n N torcc calibrate     Check BLAS and MPI, and measure the machine for the cost model
  torcc --help | --version

A job file has lines of key = value, and comments after #. Its paths are relative to it.
Each key is also a flag of run and plan, and the flag wins. Defaults are in brackets.
{}
Flags of plan:
{}
Flags of import:
{}
Flags of bench:
{}  and {}

Flags of calibrate:
{}  and {}

Exit status: 0 finished, 1 failed, 2 bad input, 3 not converged, 4 does not fit, 75 stopped (resubmit).)",
                     describe(job_keys()), describe(plan_flags()), describe(import_flags()), describe(bench_flags()),
                     listed(bench_job_keys()), describe(calibrate_flags()), listed(calibrate_job_keys()));
}

}  // namespace torcc
