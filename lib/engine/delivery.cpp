#include "engine/delivery.hpp"

namespace torcc {

bool covers(const Term& term, const Block& block) {
  for (std::size_t mode = 0; mode < term.indices.size(); ++mode) {
    if (!term.indices[mode].space.contains(block[mode])) return false;
  }
  return true;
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
  context_.processor.apply(lists);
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
  context_.processor.apply(copies);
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
