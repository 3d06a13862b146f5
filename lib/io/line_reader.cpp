#include "io/line_reader.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "core/error.hpp"

namespace torcc {
namespace {

/// zlib passes a plain file through.
LineReader::Source file_source(const std::filesystem::path& path) {
  const std::shared_ptr<gzFile_s> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) {
    fail(Status::bad_input, "{} cannot be opened ({}); check the path and its permissions", path.string(),
         std::generic_category().message(errno));
  }
  return [file](std::span<char> into) {
    const int count = gzread(file.get(), into.data(), static_cast<unsigned>(into.size()));
    int code = Z_OK;
    const char* name_and_cause = gzerror(file.get(), &code);
    if (code != Z_OK) fail(Status::bad_input, "{}; the file is cut off or damaged, so copy it again", name_and_cause);
    return count;
  };
}

}  // namespace

LineReader::LineReader(const std::filesystem::path& path) : LineReader(path.string(), file_source(path)) {}

LineReader::LineReader(std::string name, Source source)
    : name_(std::move(name)), source_(std::move(source)), buffer_(2 * longest_line) {
  fetch();
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; ahead_.starts_with(mark)) ahead_.remove_prefix(mark.size());
  if (ahead_.find('\n') == std::string_view::npos) terminator_ = '\r';
}

void LineReader::fetch() {
  if (!ahead_.empty()) std::memmove(buffer_.data(), ahead_.data(), ahead_.size());
  ahead_ = {buffer_.data(), ahead_.size() + source_(std::span(buffer_).subspan(ahead_.size()))};
}

std::optional<std::string_view> LineReader::next() {
  auto end = ahead_.find(terminator_);
  if (end == std::string_view::npos) {
    fetch();
    if (ahead_.empty()) return std::nullopt;
    end = std::min(ahead_.find(terminator_), ahead_.size());
  }
  line_ = ahead_.substr(0, end);
  ahead_.remove_prefix(std::min(end + 1, ahead_.size()));
  ++line_number_;
  if (std::ssize(line_) > longest_line) refuse(fmt::format("is longer than {} characters; break it", longest_line));
  return line_;
}

void LineReader::refuse(const std::string& problem) const {
  constexpr std::size_t most_quoted = 70;
  std::string quoted;
  for (const char letter : line_) {
    if (quoted.size() == most_quoted) break;
    const bool blank = letter == ' ' || letter == '\t' || letter == '\r';
    if (!blank) quoted += letter > ' ' && letter <= '~' ? letter : '?';
    if (blank && !quoted.empty() && quoted.back() != ' ') quoted += ' ';
  }
  fail(Status::bad_input, "{}, line {} ('{}'): {}", name_, line_number_, quoted, problem);
}

}  // namespace torcc
