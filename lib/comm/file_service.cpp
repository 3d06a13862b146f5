#include "comm/file_service.hpp"

#include <algorithm>
#include <array>
#include <chrono>

namespace torcc {
namespace {

enum Tag { order_tag, data_tag, answer_tag };

}  // namespace

FileService::FileService(const World& world, Access read, Access write)
    : world_(world), read_(std::move(read)), write_(std::move(write)) {
  int provided = 0;
  MPI_Query_thread(&provided);
  if (provided != MPI_THREAD_MULTIPLE) {
    fail(Status::failed, "this MPI lacks MPI_THREAD_MULTIPLE, which torcc needs to use a disk from several ranks");
  }
  MPI_Comm_dup(world.communicator(), &channel_);
  server_ = std::thread([this] { serve(); });
}

FileService::~FileService() {
  world_.barrier();
  ending_ = true;
  server_.join();
  MPI_Comm_free(&channel_);
}

void FileService::get(int rank, Place place, std::span<std::byte> into, Requests& requests) {
  const std::scoped_lock lock(ordering_);
  in_pieces(std::ssize(into), std::min(piece_bytes, call_limit()), [&](Range piece) {
    const Order order{{place.file, place.offset + piece.begin}, static_cast<int>(piece.size())};
    MPI_Irecv(&into[piece.begin], order.bytes, MPI_BYTE, rank, answer_tag, channel_, requests.add());
    MPI_Send(&order, sizeof order, MPI_BYTE, rank, order_tag, channel_);
  });
}

void FileService::put(int rank, Place place, std::span<const std::byte> from) {
  const std::scoped_lock lock(ordering_);
  Requests requests;
  in_pieces(std::ssize(from), std::min(piece_bytes, call_limit()), [&](Range piece) {
    const Order order{{place.file, place.offset + piece.begin}, static_cast<int>(piece.size()), 1};
    MPI_Irecv(nullptr, 0, MPI_BYTE, rank, answer_tag, channel_, requests.add());
    MPI_Isend(&from[piece.begin], order.bytes, MPI_BYTE, rank, data_tag, channel_, requests.add());
    MPI_Send(&order, sizeof order, MPI_BYTE, rank, order_tag, channel_);
  });
  requests.wait();
}

void FileService::serve() {
  // Orders come in bursts, so it looks often after one and seldom otherwise.
  constexpr std::chrono::microseconds shortest_nap(10), longest_nap(1000);
  std::chrono::microseconds nap = longest_nap;
  std::array<Requests, pieces_in_flight> answers;
  for (Size turn = 0; !ending_;) {
    int found = 0;
    MPI_Status status;
    // A probe may only move an order to where the next one finds it.
    for (int probes = 0; probes < 4 && found == 0; ++probes) {
      MPI_Iprobe(MPI_ANY_SOURCE, order_tag, channel_, &found, &status);
    }
    if (found == 0) {
      std::this_thread::sleep_for(nap);
      nap = std::min(longest_nap, nap + nap / 4);
      continue;
    }
    nap = shortest_nap;
    answers[turn].wait();
    answer(status.MPI_SOURCE, buffer_.data() + turn * piece_bytes, answers[turn]);
    turn = (turn + 1) % pieces_in_flight;
  }
  for (Requests& requests : answers) requests.wait();
}

void FileService::answer(int rank, std::byte* buffer, Requests& requests) {
  Order order;
  MPI_Recv(&order, sizeof order, MPI_BYTE, rank, order_tag, channel_, MPI_STATUS_IGNORE);
  const std::span data(buffer, order.bytes);
  if (order.writes != 0) {
    MPI_Irecv(buffer, order.bytes, MPI_BYTE, rank, data_tag, channel_, requests.add());
    requests.wait();
  }
  (order.writes != 0 ? write_ : read_)(order.place, data);
  MPI_Isend(buffer, order.writes != 0 ? 0 : order.bytes, MPI_BYTE, rank, answer_tag, channel_, requests.add());
}

}  // namespace torcc
