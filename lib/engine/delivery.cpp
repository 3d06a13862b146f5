#include "engine/delivery.hpp"

#include "engine/multiply.hpp"
#include "tensor/coverage.hpp"

namespace torcc {

void unpack_piece(const Panel& product, int part, Size row, Size column, const MatrixTerm& term, Reals to,
                  bool is_fresh, MoveList& moves) {
  const Shape& shape = term.term.tensor.shape();
  const Block block = term.block(product.rows().axis->group(row), product.columns().axis->group(column));
  const bool overwrites = is_fresh && product.is_unpacked(row, column);
  if (is_fresh && !overwrites) moves.push_back(Move::contiguous({}, to, shape.volume(block)));
  product.unpack(part, row, column, term, {to, shape.strides(block)}, !overwrites, moves);
}

void Delivery::add_piece(const Panel& product, Size row, Size column) {
  const Distribution& result = context_.store.distribution(result_.tensor);
  for (int part = 0; part < product.parts(); ++part) {
    for (const MatrixTerm& term : form_.result.terms[part]) {
      const Block block = term.block(product.rows().axis->group(row), product.columns().axis->group(column));
      if (!result.shape().is_stored(block) || result.place(block).owner != context_.world.rank()) continue;
      pending_[block].push_back({product, part, row, column, &term});
    }
  }
}

void Delivery::begin_update() {
  Update::Batch changes;
  for (const auto& [block, addends] : pending_)
    changes.push_back({block, !accumulates_ && written_.insert(block).second});
  update_.emplace(context_.store, result_.tensor, std::vector<Update::Batch>{changes});
}

void Delivery::flush() {
  if (pending_.empty()) return;
  if (!update_) begin_update();
  for (std::size_t number = 0; number < update_->batches().size(); ++number) {
    const std::vector<Reals> places = update_->reach(number);
    std::vector<MoveList> lists(places.size());
    for (std::size_t n = 0; n < places.size(); ++n) {
      auto [block, is_fresh] = update_->batches()[number][n];
      for (const Addend& addend : pending_[block]) {
        unpack_piece(addend.product, addend.part, addend.row, addend.column, *addend.term, places[n],
                     std::exchange(is_fresh, false), lists[n]);
      }
      if (is_fresh) lists[n].push_back(Move::contiguous({}, places[n], result_.tensor.shape().volume(block)));
    }
    context_.apply(lists);
    update_->release(number);
  }
  pending_.clear();
  update_.reset();
}

void Delivery::expect(const Sector& sector, const Panel& product) {
  for_each_piece(sector, product.rows().groups, product.columns().groups,
                 [&](Size row, Size column) { add_piece(product, row, column); });
  if (!pending_.empty()) begin_update();
}

void Delivery::send(const Sector& sector, const Panel& product, std::span<const Parcel> parcels) {
  if (!update_) expect(sector, product);
  flush();
  std::vector<MoveList> copies;
  for (const Parcel& parcel : parcels) {
    const Reals place = (context_.store.outbox(parcel.rank, context_.precision) + parcel.offset).address();
    copies.push_back(product.piece_at(place, parcel.row, parcel.column).copy(parcel.row, parcel.column, product));
  }
  context_.apply(copies);
}

void Delivery::receive(std::span<const Parcel> parcels, Fetcher& fetcher) {
  const auto add_fetched = [&] {
    fetcher.wait();
    flush();
    fetcher.clear();
  };
  fetcher.clear();
  for (const Parcel& parcel : parcels) {
    const Sector& sector = form_.sectors[parcel.sector];
    const Location source = context_.store.outbox(parcel.rank, context_.precision) + parcel.offset;
    const Size size = parcel_size(sector, parcel.row, parcel.column);
    if (source.address().bytes == nullptr && size * width(source.precision) > fetcher.free_bytes()) add_fetched();
    add_parcel(parcel, fetcher.fetch(source, size));
  }
  add_fetched();
}

void Delivery::take(std::span<const Parcel> parcels, const std::function<Reals(const Parcel&)>& place) {
  for (const Parcel& parcel : parcels) add_parcel(parcel, place(parcel));
  flush();
}

void Delivery::add_parcel(const Parcel& parcel, Reals data) {
  const Brick piece{single(parcel.row), single(parcel.column)};
  add_piece(panel_of(Role::result, form_, form_.sectors[parcel.sector], piece, data), parcel.row, parcel.column);
}

void Delivery::finish() {
  if (accumulates_) return;
  for (const auto& place : context_.store.distribution(result_.tensor).owned_by(context_.world.rank())) {
    if (covers(result_, place.block) && !written_.contains(place.block)) pending_[place.block] = {};
  }
  flush();
}

}  // namespace torcc
