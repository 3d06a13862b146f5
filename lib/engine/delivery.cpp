#include "engine/delivery.hpp"

namespace torcc {
namespace {

Size parcel_size(const Sector& sector, Size row, Size column) {
  return sector.result_size({single(row), single(column)});
}

/// Calls `visit` with each needed piece of a brick.
template <class Visit>
void for_each_piece(const Sector& sector, Range rows, Range columns, const Visit& visit) {
  for (Size row = rows.begin; row < rows.end; ++row) {
    for (Size column = columns.begin; column < columns.end; ++column) {
      if (sector.needed(row, column)) visit(row, column);
    }
  }
}

}  // namespace

bool covers(const Term& term, const Block& block) {
  for (std::size_t mode = 0; mode < term.indices.size(); ++mode) {
    if (!term.indices[mode].space.contains(block[mode])) return false;
  }
  return true;
}

Routes::Routes(const ProductPlan& plan, const Distribution& result, int rank, int ranks)
    : outgoing(plan.tasks(rank).size()), incoming(plan.rounds()) {
  for (int sender = 0; sender < ranks; ++sender) {
    std::vector<Size> filled(plan.rounds());
    for (std::size_t number = 0; number < plan.tasks(sender).size(); ++number) {
      const PanelTask& task = plan.tasks(sender)[number];
      const Sector& sector = plan.form().sectors[task.sector];
      for_each_piece(sector, task.brick.rows, task.brick.columns, [&](Size row, Size column) {
        bool leaves = false;
        bool comes_here = false;
        for (const MatrixTerm& term : plan.form().result.terms[0]) {
          const Block block = term.block(sector.rows.group(row), sector.columns.group(column));
          const int owner = result.shape().is_stored(block) ? result.place(block).owner : sender;
          leaves = leaves || owner != sender;
          comes_here = comes_here || (owner != sender && owner == rank);
        }
        if (!leaves) return;
        const Parcel parcel{sender, task.sector, row, column, filled[task.round]};
        filled[task.round] += parcel_size(sector, row, column);
        any = true;
        if (sender == rank) outgoing[number].push_back(parcel);
        if (comes_here) incoming[task.round].push_back(parcel);
      });
    }
  }
}

void Delivery::add_piece(const Panel& product, Size row, Size column) {
  const Shape& shape = result_.tensor.shape();
  for (int part = 0; part < product.parts(); ++part) {
    for (const MatrixTerm& term : form_.result.terms[part]) {
      const Block block = term.block(product.rows().axis->group(row), product.columns().axis->group(column));
      if (!shape.is_stored(block)) continue;
      const Location home = context_.store.locate(result_.tensor, block);
      if (home.rank != context_.world.rank()) continue;
      MoveList& moves = pending_[block];
      const bool is_fresh = !accumulates_ && written_.insert(block).second;
      const bool overwrites = is_fresh && product.is_unpacked(row, column);
      if (is_fresh && !overwrites) moves.push_back(Move::contiguous({}, home.address(), shape.volume(block)));
      product.unpack(part, row, column, term, {home.address(), shape.strides(block)}, !overwrites, moves);
    }
  }
}

void Delivery::flush() {
  std::vector<MoveList> lists;
  for (auto& [block, moves] : pending_) lists.push_back(std::move(moves));
  pending_.clear();
  apply(lists);
}

void Delivery::send(const Sector& sector, const Panel& product, std::span<const Routes::Parcel> parcels) {
  for_each_piece(sector, product.rows().groups, product.columns().groups,
                 [&](Size row, Size column) { add_piece(product, row, column); });
  flush();
  std::vector<MoveList> copies;
  for (const Routes::Parcel& parcel : parcels) {
    const Reals place = (context_.store.outbox(parcel.rank, context_.precision) + parcel.offset).address();
    const Panel piece = product.piece_at(place, parcel.row, parcel.column);
    MoveList& moves = copies.emplace_back();
    for (int part = 0; part < product.parts(); ++part)
      moves.push_back(piece.copy(part, parcel.row, parcel.column, &product));
  }
  apply(copies);
}

void Delivery::receive(std::span<const Routes::Parcel> parcels, Fetcher& fetcher) {
  const auto add_fetched = [&] {
    fetcher.wait();
    flush();
    fetcher.clear();
  };
  fetcher.clear();
  for (const Routes::Parcel& parcel : parcels) {
    const Sector& sector = form_.sectors[parcel.sector];
    const Location source = context_.store.outbox(parcel.rank, context_.precision) + parcel.offset;
    const Size size = parcel_size(sector, parcel.row, parcel.column);
    if (source.address().bytes == nullptr && size * width(source.precision) > fetcher.free_bytes()) add_fetched();
    add_piece({fetcher.fetch(source, size),
               {&sector.rows, single(parcel.row)},
               {&sector.columns, single(parcel.column)},
               sector.parities,
               form_.result.transposed},
              parcel.row, parcel.column);
  }
  add_fetched();
}

void Delivery::finish() {
  if (accumulates_) return;
  const Tensor& tensor = result_.tensor;
  for (const auto& place : context_.store.distribution(tensor).owned_by(context_.world.rank())) {
    if (!covers(result_, place.block) || written_.contains(place.block)) continue;
    const Reals block = context_.store.locate(tensor, place.block).address();
    pending_[place.block] = {Move::contiguous({}, block, tensor.shape().volume(place.block))};
  }
  flush();
}

}  // namespace torcc
