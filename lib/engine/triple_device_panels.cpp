#include "engine/triple_device_panels.hpp"

#include "engine/triple_scatter.hpp"
#include "plan/triple_device_memory.hpp"

namespace torcc::triple {

PanelLayout::PanelLayout(const Form& form, const PanelName& name)
    : name_(name.order == PanelName::scalars ? form.as_assembled(name) : name),
      operand_(&form.operands()[name.operand]),
      rows_(&form.rows(name)),
      extents_{form.outer_size(name, 0), form.outer_size(name, 1)},
      is_padded_(std::ranges::any_of(form.contributions(), [&](const Contribution& part) {
        return part.of_x && (part.vectors.operand == name.operand || part.scalars.operand == name.operand);
      })) {
  for (std::size_t n = 0; n < rows_->sectors.size(); ++n) offsets_.push_back(offsets_.back() + lines(n) * stride(n));
}

Size PanelLayout::stride(std::size_t sector) const { return round_up(depth(sector), is_padded_ ? row_multiple : 1); }

Size PanelLayout::lines_per_value(std::size_t sector, int letter) const {
  return letter == fast() ? 1 : rows_->sectors[sector].count() * lines_per_row();
}

DevicePanels::DevicePanels(Engine& engine, const Form& form, const Buffers& buffers, DeviceCache& cache)
    : engine_(engine), form_(form), precision_(buffers.precision), cache_(cache) {}

std::pair<Reals, bool> DevicePanels::hold(Piece& piece, DeviceCache::Lease& lease, const std::byte* contents) const {
  const bool is_new = piece.data() == nullptr;
  const bool has_room = lease.add(piece, contents);
  TORCC_ASSERT(has_room);
  return {{piece.data(), precision_}, is_new};
}

Reals DevicePanels::fetch(const PanelLayout& panel, DeviceCache::Lease& lease) {
  const bool is_copy = panel.name() != form_.as_assembled(panel.name());
  auto& pieces = is_copy ? copies_ : panels_;
  const auto [data, is_new] =
      hold(pieces.try_emplace(panel.name(), panel.elements() * width(precision_)).first->second, lease);
  if (is_new) is_copy ? copy(panel, data) : assemble(panel, data);
  return data;
}

void DevicePanels::copy(const PanelLayout& panel, Reals to) {
  const PanelLayout source(form_, form_.as_assembled(panel.name()));
  DeviceCache::Lease lease(cache_);
  const Reals from = fetch(source, lease);
  std::vector<MoveList> lists;
  for (std::size_t n = 0; n < panel.rows().sectors.size(); ++n) {
    const Size stride = panel.stride(n);
    const auto outer = [&](int letter) {
      return Move::Dimension{panel.extent(letter), source.lines_per_value(n, letter) * stride,
                             panel.lines_per_value(n, letter) * stride};
    };
    const Move::Dimension rows{panel.rows().sectors[n].count(), source.lines_per_row() * stride,
                               panel.lines_per_row() * stride};
    lists.push_back(
        {{from + source.offset(n), to + panel.offset(n), {outer(0), outer(1), rows, {panel.depth(n), 1, 1}}}});
  }
  arithmetic_.apply(lists);
}

void DevicePanels::assemble(const PanelLayout& panel, Reals to) {
  const Operand& operand = form_.operands()[panel.name().operand];
  arithmetic_.apply(std::array{MoveList{Move::contiguous({}, to, panel.elements())}});
  form_.for_each_box(panel.name(), [&](const PanelBox& box) {
    const Size stride = panel.stride(box.sector);
    BoxPlace place{.row_stride = panel.lines_per_row() * stride, .depth_stride = 1};
    place.first = to + (panel.offset(box.sector) + box.group.first_row * place.row_stride + box.piece.offset);
    for (int n = 0; n < 2; ++n) place.outer[n] = {panel.extent(n), 0, panel.lines_per_value(box.sector, n) * stride};
    const auto add = [&](Reals values, const Indices& indices) {
      arithmetic_.apply(scatter(operand, box, {values, dense_strides(indices, box.binding)}, place));
    };
    if (box.term.tensor.definition() == nullptr) return add(read(box.term, box.binding), box.term.indices);

    const auto [left, right] = factors(box.term);
    Indices free(left.indices.begin() + 1, left.indices.end());
    const Size rows = volume(box_of(free, box.binding));
    free.insert(free.end(), right.indices.begin() + 1, right.indices.end());
    const Size elements = volume(box_of(free, box.binding));
    Piece product(elements * width(precision_));
    DeviceCache::Lease lease(cache_);
    const Reals values = hold(product, lease).first;
    multiply_out(box.term, box.binding, {values, elements / rows}, rows);
    add(values, free);
  });
}

void DevicePanels::multiply_out(const Term& term, Binding binding, MatrixView product, Size rows) {
  const auto [left, right] = factors(term);
  const Index& summed = left.indices[0];
  const Size columns = product.stride;
  double beta = 0;
  for (const Stretch& depth : stretches(summed.space, summed.space.range())) {
    binding[summed.letter] = depth;
    if (vanishes(left, binding) || vanishes(right, binding)) continue;
    DeviceCache::Lease lease(cache_);
    const MatrixView a{factor(left, binding, lease), rows, true};
    const MatrixView b{factor(right, binding, lease), columns};
    arithmetic_.gemm(rows, columns, depth.range.size(), left.coefficient * right.coefficient, a, b,
                     std::exchange(beta, 1), product);
    flops_ += 2 * static_cast<double>(rows * columns * depth.range.size());
  }
  if (beta == 0) arithmetic_.apply(std::array{MoveList{Move::contiguous({}, product.data, rows * columns)}});
}

Reals DevicePanels::factor(const Term& term, const Binding& binding, DeviceCache::Lease& lease) {
  const Box box = box_of(term.indices, binding);
  Piece& piece = factors_.try_emplace({term.tensor, box}, volume(box) * width(precision_)).first->second;
  if (piece.data() != nullptr) return hold(piece, lease).first;
  Reals values = read(term, binding);
  if (precision_ == Precision::fp32) {
    rounded_.assign(values.as<double>(), values.as<double>() + volume(box));
    values = rounded_.data();
  }
  return hold(piece, lease, values.bytes).first;
}

Reals DevicePanels::read(const Term& term, const Binding& binding) {
  const Box box = box_of(term.indices, binding);
  read_.resize(std::max(std::ssize(read_), volume(box)));
  engine_.read(term.tensor, box, read_);
  return read_.data();
}

}  // namespace torcc::triple
