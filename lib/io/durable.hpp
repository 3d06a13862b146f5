#pragma once

#include <filesystem>
#include <string_view>

/// File operations whose effect survives a crash of the node. A failure is an Error with Status::failed.
namespace torcc {

/// Fails if the system gives an error on opening the file or on reading one of its `parts`.
void require_readable(const std::filesystem::path& path, int parts, int part);
void sync_file(const std::filesystem::path& path);
void rename_durably(const std::filesystem::path& from, const std::filesystem::path& to);
/// Renames a file to the first free one of NAME.reason, NAME.reason-2, ..., and returns that.
std::filesystem::path rename_aside(const std::filesystem::path& path, std::string_view reason);

}  // namespace torcc
