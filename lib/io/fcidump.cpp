#include "io/fcidump.hpp"

#include <algorithm>
#include <charconv>

#include "core/error.hpp"
#include "core/number.hpp"
#include "io/four_index.hpp"
#include "io/namelist.hpp"

namespace torcc {
namespace {

/// How a file tells beta orbitals from alpha ones.
enum class Layout {
  offset,       ///< No flag. Beta orbitals, if any, follow the alpha ones.
  blocks,       ///< IUHF: aa, bb, ab, h(a) and h(b), each closed by a line whose indices are 0.
  interleaved,  ///< UHF: odd spin orbitals are alpha, even ones beta.
};

/// With `Layout::blocks`: the sets of each block's bra and ket. The constant follows them.
constexpr std::array<std::array<Size, 2>, 5> block_sets{{{0, 0}, {1, 1}, {0, 1}, {0, 0}, {1, 1}}};
constexpr Size two_electron_blocks = 3;

/// No molecule has a larger integral, and sums of squares stay finite.
constexpr double largest_value = 1e12;

struct Record {
  double value = 0;
  std::array<Size, 4> indices{};
};

/// The fields of one line, up to a comment.
class Fields {
 public:
  explicit Fields(std::string_view line) : next_(line.data()), end_(line.data() + line.size()) { skip_separators(); }

  [[nodiscard]] bool empty() const { return next_ == end_ || *next_ == '!' || *next_ == '#'; }

  std::string_view take() {
    const char* first = next_;
    while (next_ != end_ && !is_separator(*next_)) ++next_;
    const std::string_view field(first, next_);
    skip_separators();
    return field;
  }

  /// Negative unless the field begins with a digit. It is parsed in place, since indices are most of a file.
  Size take_index() {
    std::uint32_t index = 0;
    const auto [end, error] = std::from_chars(next_, end_, index);
    if (error != std::errc()) return -1;
    next_ = end;
    skip_separators();
    return index;
  }

 private:
  static bool is_separator(char letter) {
    return letter <= ',' && (letter == ' ' || letter == ',' || letter == '\t' || letter == '\r');
  }
  void skip_separators() {
    while (next_ != end_ && is_separator(*next_)) ++next_;
  }

  const char* next_;
  const char* end_;
};

[[noreturn]] void refuse_record(const LineReader& lines, std::string_view line) {
  const bool bracketed = line.find('(') != std::string_view::npos;
  Size fields = 0;
  for (Fields rest(line); !rest.empty(); rest.take()) ++fields;
  if (bracketed || fields == 6) {
    lines.refuse("it has two values, as a complex integral or a decimal comma gives; torcc needs real integrals");
  }
  if (fields < 5) lines.refuse("it lacks a value and four indices; if the file is cut off, copy or write it again");
  lines.refuse("write a finite number and four whole indices");
}

/// Nothing for a blank line or a comment.
std::optional<Record> parse_record(const LineReader& lines, std::string_view line) {
  Fields fields(line);
  if (fields.empty()) return std::nullopt;
  const std::optional<double> value = parse_real(fields.take());
  if (!value) refuse_record(lines, line);
  Record record{*value};
  for (Size& index : record.indices) {
    index = fields.take_index();
    if (index < 0) refuse_record(lines, line);
  }
  if (!fields.empty()) refuse_record(lines, line);
  if (std::abs(record.value) > largest_value) lines.refuse("no integral is so large; write the file again");
  return record;
}

void require_real_and_hermitian(const Namelist& header, const std::string& file) {
  const bool has_lz = std::ranges::any_of(header.integers("SYMLZ"), [](Size lz) { return lz != 0; });
  if (has_lz || header.flag("TREL") || header.flag("COMPLEX") || header.flag("ICMPLX")) {
    fail(Status::bad_input, "{}: its header declares complex orbitals; write the file with real ones", file);
  }
  if (header.flag("ST")) {
    fail(Status::bad_input, "{}: ST in its header declares a non-Hermitian Hamiltonian; write the plain one", file);
  }
}

Layout layout_of(const Namelist& header) {
  if (header.flag("IUHF")) return Layout::blocks;
  return header.flag("UHF") ? Layout::interleaved : Layout::offset;
}

Size positive_key(const Namelist& header, const std::string& key, const std::string& file) {
  const std::optional<Size> value = header.integer(key);
  if (!value) fail(Status::bad_input, "{}: the header lacks {}; add it", file, key);
  if (*value < 1) fail(Status::bad_input, "{}: {} is {}; it must be at least 1", file, key, *value);
  return *value;
}

Size spatial_orbitals(const Namelist& header, const std::string& file) {
  const Size count = positive_key(header, "NORB", file);
  if (layout_of(header) != Layout::interleaved) return count;
  if (count % 2 == 0) return count / 2;
  fail(Status::bad_input, "{}: with UHF=.TRUE., NORB counts spin orbitals, so it cannot be {}; for blocks say IUHF=1",
       file, count);
}

std::array<Size, 2> electrons_of(const Namelist& header, Size orbitals, const std::string& file) {
  const Size total = positive_key(header, "NELEC", file);
  Size excess = header.integer("MS2").value_or(0);
  if (excess == 0) excess = total % 2;  // Some writers leave MS2 at 0 for a doublet.
  if (total > 2 * orbitals || excess < -total || excess > total || (total + excess) % 2 != 0 ||
      total + std::abs(excess) > 2 * orbitals) {
    fail(Status::bad_input, "{}: NELEC={} and MS2={} are impossible in {} orbitals; correct the header", file, total,
         excess, orbitals);
  }
  return {(total + excess) / 2, (total - excess) / 2};
}

/// Molpro's OCC and CLOSED count the first orbitals of each irrep.
Occupation occupation_by_irrep(const Namelist& header, const std::vector<Size>& labels, Size orbitals) {
  Occupation occupation;
  for (const int spin : {0, 1}) {
    std::vector<Size> left = header.integers(spin == 1 && !header.integers("CLOSED").empty() ? "CLOSED" : "OCC");
    for (Size p = 0; p < orbitals; ++p) {
      const Size label = labels.empty() ? 1 : labels[p];
      const bool occupied = label >= 1 && label <= std::ssize(left) && left[label - 1] > 0;
      if (occupied) --left[label - 1];
      occupation[spin].push_back(occupied ? 1 : 0);
    }
  }
  return occupation;
}

class FcidumpReader {
 public:
  FcidumpReader(LineReader& lines, Size memory)
      : lines_(lines),
        header_(lines),
        layout_(layout_of(header_)),
        n_(spatial_orbitals(header_, lines.name())),
        two_electron_(lines.name(), n_, layout_ == Layout::offset ? 1 : 2, memory),
        one_electron_(2, Matrix(n_, n_)),
        electrons_(electrons_of(header_, n_, lines.name())) {
    require_real_and_hermitian(header_, lines.name());
  }

  ForeignHamiltonian read() {
    while (const std::optional<std::string_view> line = lines_.next()) {
      if (const std::optional<Record> record = parse_record(lines_, *line)) store(*record);
    }
    require_complete();
    ForeignHamiltonian hamiltonian{lines_.name(), n_, electrons_, constant_, one_electron_};
    hamiltonian.one_electron.resize(two_electron_.sets());
    if (hamiltonian.restricted()) std::ranges::sort(hamiltonian.electrons, std::greater());
    two_electron_.factorize_into(hamiltonian);
    hamiltonian.labels = labels();
    add_hints(hamiltonian);
    return hamiltonian;
  }

 private:
  struct Orbital {
    Size set = 0, number = 0;
  };

  /// `side` is 0 in the bra and 1 in the ket.
  Orbital orbital(Size index, int side) {
    const Size p = index - 1;
    if (p >= (layout_ == Layout::blocks ? n_ : 2 * n_)) refuse_index();
    if (layout_ == Layout::blocks) return {block_sets[block_][side], p};
    if (layout_ == Layout::interleaved) return {p % 2, p / 2};
    if (p < n_) return {0, p};
    return {1, p - n_};
  }

  [[noreturn]] void refuse_index() const { lines_.refuse("an index is beyond NORB; correct the header or the line"); }

  /// False for a zero that couples two spins, which spin-orbital files may list.
  bool keeps_spin(Orbital p, Orbital q, double value) {
    if (p.set != q.set) {
      if (layout_ == Layout::offset && two_electron_.sets() == 1) refuse_index();
      if (value != 0) lines_.refuse("it pairs an alpha with a beta orbital; torcc needs RHF, ROHF or UHF orbitals");
      return false;
    }
    if (p.set == two_electron_.sets()) two_electron_.add_beta_set();
    return true;
  }

  void assign(double& slot, double value) const {
    if (assign_once(slot, value)) return;
    lines_.refuse(fmt::format(
        "it conflicts with an earlier line, which gave this integral or its mirror image as {}; torcc needs real "
        "orbitals and chemists' order, and IUHF=1 in the header if spins come in blocks",
        slot));
  }

  void store(const Record& record) {
    const auto [i, j, k, l] = record.indices;
    if (i > 0 && j > 0 && k > 0 && l > 0) return store_two_electron(record);
    if (k > 0 || l > 0 || (i == 0 && j > 0)) lines_.refuse("orbitals count from 1, so an index here cannot be 0");
    if (j > 0) return store_one_electron(record);
    if (i == 0) return store_constant(record.value);
    if (layout_ == Layout::blocks) return;  // The orbital energy could be of either spin.
    const Orbital p = orbital(i, 0);
    energies_[p.set * n_ + p.number] = record.value;
  }

  void begin_integral(Range blocks) {
    ends_with_constant_ = false;
    if (layout_ == Layout::blocks && (block_ < blocks.begin || block_ >= blocks.end)) {
      lines_.refuse("with IUHF=1 the blocks must be aa, bb, ab, h(a), h(b), each closed by a line of zeros");
    }
  }

  void store_two_electron(const Record& record) {
    begin_integral({0, two_electron_blocks});
    const Orbital p = orbital(record.indices[0], 0);
    const Orbital q = orbital(record.indices[1], 0);
    const Orbital r = orbital(record.indices[2], 1);
    const Orbital s = orbital(record.indices[3], 1);
    if (!keeps_spin(p, q, record.value) || !keeps_spin(r, s, record.value)) return;
    const Size bra = two_electron_.pair(p.set, p.number, q.number);
    assign(two_electron_.at(bra, two_electron_.pair(r.set, r.number, s.number)), record.value);
  }

  void store_one_electron(const Record& record) {
    begin_integral({two_electron_blocks, std::ssize(block_sets)});
    const Orbital p = orbital(record.indices[0], 0);
    const Orbital q = orbital(record.indices[1], 0);
    if (!keeps_spin(p, q, record.value)) return;
    assign(one_electron_[p.set](p.number, q.number), record.value);
    assign(one_electron_[p.set](q.number, p.number), record.value);
  }

  void store_constant(double value) {
    if (layout_ == Layout::blocks && block_ < std::ssize(block_sets)) {
      ++block_;
      return;
    }
    if (value != 0) assign(constant_, value);  // A zero may be only a separator.
    ends_with_constant_ = true;
  }

  /// The format has no count of its lines, but every writer puts the constant last.
  void require_complete() const {
    if (!ends_with_constant_) {
      fail(Status::bad_input,
           "{} is cut off: its integrals do not end with the constant, on a line whose indices are 0 0 0 0; copy or "
           "write it again",
           lines_.name());
    }
    for (Size set = 0; set < two_electron_.sets(); ++set) {
      if (std::ranges::any_of(one_electron_[set].values, [](double h) { return h != 0; })) continue;
      fail(Status::bad_input, "{} is incomplete or cut off: it has no {}one-electron integrals; write it again",
           lines_.name(), set == 1 ? "beta " : "");
    }
  }

  /// Symmetry only saves time, so an ORBSYM of the wrong length is left out.
  [[nodiscard]] std::vector<Size> labels() const {
    const std::vector<Size> listed = header_.integers("ORBSYM");
    const bool interleaved = layout_ == Layout::interleaved;
    if (std::ssize(listed) != (interleaved ? 2 * n_ : n_)) return {};
    std::vector<Size> labels;
    for (Size set = 0; set < two_electron_.sets(); ++set) {
      for (Size p = 0; p < n_; ++p) labels.push_back(listed[interleaved ? 2 * p + set : p]);
    }
    return labels;
  }

  void add_hints(ForeignHamiltonian& hamiltonian) const {
    hamiltonian.hints.push_back({"OCC and CLOSED", occupation_by_irrep(header_, hamiltonian.labels, n_)});
    std::vector<double> energies;
    while (energies_.contains(std::ssize(energies))) energies.push_back(energies_.at(std::ssize(energies)));
    if (std::ssize(energies) >= hamiltonian.sets() * n_) {
      hamiltonian.hints.push_back({"the orbital energies", hamiltonian.aufbau(energies)});
    }
  }

  LineReader& lines_;
  Namelist header_;
  Layout layout_;
  Size n_;
  FourIndex two_electron_;
  std::vector<Matrix> one_electron_;
  std::array<Size, 2> electrons_;
  std::map<Size, double> energies_;
  double constant_ = 0;
  Size block_ = 0;
  bool ends_with_constant_ = false;
};

}  // namespace

bool is_fcidump(const LineReader& lines) {
  constexpr std::size_t room_for_a_title = 4096;
  return find_namelist(lines.ahead().substr(0, room_for_a_title)) != std::string_view::npos;
}

ForeignHamiltonian read_fcidump(LineReader& lines, Size memory) { return FcidumpReader(lines, memory).read(); }

}  // namespace torcc
