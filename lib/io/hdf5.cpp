#include "io/hdf5.hpp"

#include <hdf5.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

namespace torcc::hdf5 {
namespace {

static_assert(std::is_same_v<hid_t, std::int64_t>);

using Dimensions = std::vector<hsize_t>;

constexpr Size largest_chunk_cache = Size{64} << 20;
constexpr Size longest_text = Size{1} << 20;

/// HDF5 1.10 crashes in its own clean-up once a file has failed to close, as on a full disk. Started so, before MPI,
/// it cleans up neither in MPI_Finalize nor at exit; nor need it, since every Handle closes itself.
[[maybe_unused]] const bool started = H5dont_atexit() >= 0 && H5open() >= 0;

void silence() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

/// The innermost entry of HDF5's error stack, or just the system's words if it quotes them.
std::string last_cause() {
  std::string cause;
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  constexpr std::string_view opening = "error message = '";
  const auto quoted = cause.find(opening);
  if (quoted == std::string::npos) return cause.substr(0, cause.find('\n'));
  cause.erase(0, quoted + opening.size());
  return cause.substr(0, cause.find('\''));
}

template <class Result>
Result reading(Result result, const std::string& where) {
  if (result >= 0) return result;
  fail(Status::bad_input, "{} cannot be read ({}); if the file is cut off or damaged, copy or make it again", where,
       last_cause());
}

template <class Result>
Result writing(Result result, const std::string& where) {
  if (result >= 0) return result;
  fail(Status::failed, "{} cannot be written ({}); check the folder, its permissions and its free space", where,
       last_cause());
}

hid_t native(Element element) {
  switch (element) {
    case Element::fp64:
      return H5T_NATIVE_DOUBLE;
    case Element::fp32:
      return H5T_NATIVE_FLOAT;
    case Element::int32:
      return H5T_NATIVE_INT32;
    case Element::int64:
      return H5T_NATIVE_INT64;
    case Element::uint64:
      break;
  }
  return H5T_NATIVE_UINT64;
}

Dimensions dimensions(const Extents& extents) { return {extents.begin(), extents.end()}; }

Size volume(const Extents& extents) {
  return std::accumulate(extents.begin(), extents.end(), Size{1}, checked_product);
}

Handle simple_space(const Extents& shape) {
  return Handle(H5Screate_simple(static_cast<int>(shape.size()), dimensions(shape).data(), nullptr));
}

Handle with_parent_groups() {
  Handle links(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(links, 1);
  return links;
}

void require_real(const Handle& type, const std::string& where) {
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM) return;  // h5py stores booleans as an enum.
  fail(Status::bad_input, "{} holds {}; store real numbers", where,
       kind == H5T_STRING ? "text" : "complex or compound values");
}

/// Fixed or variable strings, which `read(type, destination)` fetches.
std::vector<std::string> fetch_texts(const Handle& type, Size count, const std::string& where,
                                     const std::function<herr_t(hid_t, void*)>& read) {
  if (H5Tget_class(type) != H5T_STRING) fail(Status::bad_input, "{} is not text; store a string", where);
  const auto width = static_cast<Size>(H5Tget_size(type));
  if (checked_product(count, width) > longest_text) {
    fail(Status::bad_input, "{} holds more than {} bytes of text; shorten it", where, longest_text);
  }
  std::vector<std::string> texts;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> pointers(count);
    reading(read(type, pointers.data()), where);
    for (char* pointer : pointers) {
      texts.emplace_back(pointer != nullptr ? pointer : "");
      H5free_memory(pointer);
    }
  } else {
    std::vector<char> letters(count * width);
    reading(read(type, letters.data()), where);
    for (Size n = 0; n < count; ++n) texts.emplace_back(&letters[n * width], strnlen(&letters[n * width], width));
  }
  for (std::string& text : texts) text.erase(text.find_last_not_of(' ') + 1);  // Fortran pads with blanks.
  return texts;
}

using Transfer = std::function<void(hid_t memory_space, hid_t file_space, std::byte* data)>;

/// Halves the box along its slowest axis until each piece is within call_limit().
void transfer(const Handle& space, Extents offset, Extents count, std::byte* data, Size width, const Transfer& move) {
  const Size bytes = volume(count) * width;
  if (bytes == 0) return;
  if (bytes <= std::max(call_limit(), width)) {
    if (!count.empty()) {
      H5Sselect_hyperslab(space, H5S_SELECT_SET, dimensions(offset).data(), nullptr, dimensions(count).data(), nullptr);
    }
    return move(simple_space(count), space, data);
  }
  const auto axis = std::ranges::find_if(count, [](Size extent) { return extent > 1; }) - count.begin();
  const Size whole = count[axis];
  count[axis] = whole / 2;
  transfer(space, offset, count, data, width, move);
  data += volume(count) * width;
  offset[axis] += whole / 2;
  count[axis] = whole - whole / 2;
  transfer(space, offset, count, data, width, move);
}

void transfer(hid_t dataset, const Extents& offset, const Extents& count, Numbers values, const Transfer& move) {
  TORCC_ASSERT(offset.size() == count.size() && volume(count) == values.count);
  const Handle space(H5Dget_space(dataset));
  TORCC_ASSERT(H5Sget_simple_extent_ndims(space) == std::ssize(count));
  const auto width = static_cast<Size>(H5Tget_size(native(values.element)));
  transfer(space, offset, count, static_cast<std::byte*>(values.data), width, move);
}

/// Empty unless the dataset is chunked.
Extents chunk_shape(hid_t dataset) {
  const Handle creation(H5Dget_create_plist(dataset));
  if (H5Pget_layout(creation) != H5D_CHUNKED) return {};
  Dimensions chunk(H5S_MAX_RANK);
  chunk.resize(std::max(0, H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data())));
  return {chunk.begin(), chunk.end()};
}

/// Older MPICH takes whatever comes before a colon for the kind of file system.
std::string name_for_mpi(const std::string& path) {
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 50000000
  if (path.find(':') != std::string::npos) return "ufs:" + path;
#endif
  return path;
}

}  // namespace

Handle::~Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

bool Object::has_attribute(const std::string& name) const { return reading(H5Aexists(id_, name.c_str()), where()) > 0; }

Handle Object::single_attribute(const std::string& name) const {
  if (!has_attribute(name)) fail(Status::bad_input, "{} lacks the attribute '{}'; add it", where(), name);
  Handle attribute(reading(H5Aopen(id_, name.c_str(), H5P_DEFAULT), where()));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1) {
    fail(Status::bad_input, "{}: attribute '{}' is an array; store a single value", where(), name);
  }
  return attribute;
}

std::string Object::text_attribute(const std::string& name) const {
  const Handle attribute = single_attribute(name);
  return fetch_texts(Handle(H5Aget_type(attribute)), 1, fmt::format("{}: attribute '{}'", where(), name),
                     [&](hid_t type, void* text) { return H5Aread(attribute, type, text); })[0];
}

void Object::read_number(const std::string& name, Element element, void* value) const {
  const Handle attribute = single_attribute(name);
  const std::string what = fmt::format("{}: attribute '{}'", where(), name);
  require_real(Handle(H5Aget_type(attribute)), what);
  reading(H5Aread(attribute, native(element), value), what);
}

double Object::real_attribute(const std::string& name) const {
  double value = 0;
  read_number(name, Element::fp64, &value);
  return value;
}

Size Object::integer_attribute(const std::string& name) const {
  if (const double real = real_attribute(name); real != std::trunc(real)) {
    fail(Status::bad_input, "{}: attribute '{}' is {}; store an integer", where(), name, real);
  }
  Size value = 0;
  read_number(name, Element::int64, &value);
  return value;
}

void Object::set_attribute(const std::string& name, hid_t type, const void* value) const {
  if (has_attribute(name)) writing(H5Adelete(id_, name.c_str()), where());
  const Handle space(H5Screate(H5S_SCALAR));
  const Handle attribute(writing(H5Acreate2(id_, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT), where()));
  writing(H5Awrite(attribute, type, value), where());
}

void Object::set_text(const std::string& name, const std::string& value) const {
  const Handle type(H5Tcopy(H5T_C_S1));  // Of fixed length: variable strings cannot be written in parallel.
  H5Tset_size(type, value.size() + 1);
  H5Tset_cset(type, H5T_CSET_UTF8);
  set_attribute(name, type, value.c_str());
}

void Object::set_real(const std::string& name, double value) const { set_attribute(name, H5T_NATIVE_DOUBLE, &value); }
void Object::set_integer(const std::string& name, Size value) const { set_attribute(name, H5T_NATIVE_INT64, &value); }

Extents Dataset::shape() const {
  const Handle space(reading(H5Dget_space(id_), where()));
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  Dimensions extents(H5S_MAX_RANK);
  extents.resize(reading(H5Sget_simple_extent_dims(space, extents.data(), nullptr), where()));
  return {extents.begin(), extents.end()};
}

bool Dataset::is_complete() const {
  Extents counts = shape();
  const Extents chunk = chunk_shape(id_);
  if (volume(counts) == 0) return true;
  if (chunk.empty()) {
    H5D_space_status_t status{};
    reading(H5Dget_space_status(id_, &status), where());
    return status == H5D_SPACE_STATUS_ALLOCATED;
  }
  hsize_t stored = 0;  // In HDF5 1.10 the space status of a compressed dataset is always "partly allocated".
  reading(H5Dget_num_chunks(id_, Handle(H5Dget_space(id_)), &stored), where());
  std::ranges::transform(counts, chunk, counts.begin(), ceil_div);
  return static_cast<Size>(stored) >= volume(counts);
}

Size Dataset::cache_bytes() const {
  const Extents chunk = chunk_shape(id_);
  if (chunk.empty() || H5Pget_nfilters(Handle(H5Dget_create_plist(id_))) == 0) return 0;
  Extents band = shape();  // The chunks that one row crosses.
  std::ranges::transform(band, chunk, band.begin(), round_up);
  band[0] = chunk[0];
  const Size bytes = checked_product(volume(band), static_cast<Size>(H5Tget_size(Handle(H5Dget_type(id_)))));
  return bytes <= largest_chunk_cache ? bytes : 0;
}

void Dataset::read(const Extents& offset, const Extents& count, Numbers values) const {
  require_real(Handle(H5Dget_type(id_)), where());
  transfer(id_, offset, count, values, [&](hid_t memory, hid_t file, std::byte* data) {
    reading(H5Dread(id_, native(values.element), memory, file, H5P_DEFAULT, data), where());
  });
}

void Dataset::write(const Extents& offset, const Extents& count, Numbers values) const {
  transfer(id_, offset, count, values, [&](hid_t memory, hid_t file, std::byte* data) {
    writing(H5Dwrite(id_, native(values.element), memory, file, H5P_DEFAULT, data), where());
  });
}

std::vector<std::string> Dataset::read_texts() const {
  return fetch_texts(Handle(H5Dget_type(id_)), volume(shape()), where(),
                     [&](hid_t type, void* texts) { return H5Dread(id_, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, texts); });
}

bool Group::has(const std::string& name) const {
  const auto slash = name.rfind('/');  // H5Lexists fails if a group on the way is missing.
  if (slash != std::string::npos && slash > 0 && !has(name.substr(0, slash))) return false;
  return reading(H5Lexists(id_, name.c_str(), H5P_DEFAULT), where()) > 0;
}

Group Group::group(const std::string& name) const {
  const std::string path = name_ + "/" + name;
  if (!has(name)) fail(Status::bad_input, "{} lacks the group {}; add it, or make the file again", file_, path);
  return {Handle(reading(H5Gopen2(id_, name.c_str(), H5P_DEFAULT), file_ + ": " + path)), file_, path};
}

Dataset Group::dataset(const std::string& name) const {
  const std::string path = name_ + "/" + name;
  if (!has(name)) fail(Status::bad_input, "{} lacks the dataset {}; add it, or make the file again", file_, path);
  const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
  const auto open = [&] {
    return Dataset(Handle(reading(H5Dopen2(id_, name.c_str(), access), file_ + ": " + path)), file_, path);
  };
  // With the default cache, reading a few rows at a time would decompress each chunk again and again.
  const Size cache = open().cache_bytes();
  constexpr std::size_t prime_slots = 10007;
  H5Pset_chunk_cache(access, prime_slots, cache, H5D_CHUNK_CACHE_W0_DEFAULT);
  return open();
}

Group Group::create_group(const std::string& name) const {
  const Handle links = with_parent_groups();
  Handle made(writing(H5Gcreate2(id_, name.c_str(), links, H5P_DEFAULT, H5P_DEFAULT), where()));
  return {std::move(made), file_, name_ + "/" + name};
}

Dataset Group::create_dataset(const std::string& name, const Extents& shape, Element element) const {
  const Handle links = with_parent_groups();
  const Handle space = simple_space(shape);
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);  // So that one rank can lay out a file that all then fill.
  H5Pset_obj_track_times(creation, false);
  Handle made(writing(H5Dcreate2(id_, name.c_str(), native(element), space, links, creation, H5P_DEFAULT), where()));
  return {std::move(made), file_, name_ + "/" + name};
}

File::File(const std::filesystem::path& path, Access access) : File(path, access, nullptr) {}
File::File(const World& world, const std::filesystem::path& path, Access access) : File(path, access, &world) {}

File::File(const std::filesystem::path& path, Access access, const World* world) : Group({}, path.string(), "") {
  silence();
  const Handle list(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(list, false, true);
  if (access != Access::read) H5Pset_sieve_buf_size(list, 0);  // A write that waited in it would fail unseen.
  if (world != nullptr) H5Pset_fapl_mpio(list, world->communicator(), MPI_INFO_NULL);
  const std::string name = world != nullptr ? name_for_mpi(file_) : file_;
  if (access == Access::create) {
    H5Pset_libver_bounds(list, H5F_LIBVER_V18, H5F_LIBVER_V18);  // This format checksums its metadata.
    id_ = Handle(writing(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, list), file_));
  } else if (access == Access::update) {
    id_ = Handle(writing(H5Fopen(name.c_str(), H5F_ACC_RDWR, list), file_));
  } else {
    id_ = Handle(reading(H5Fopen(name.c_str(), H5F_ACC_RDONLY, list), file_));
  }
}

void File::close() { writing(H5Fclose(id_.release()), file_); }

bool has_signature(const std::filesystem::path& path) {
  silence();
  return H5Fis_hdf5(path.c_str()) > 0;
}

}  // namespace torcc::hdf5
