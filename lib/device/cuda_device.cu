#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <algorithm>
#include <climits>
#include <stdexcept>

#include "device/cuda_device.hpp"
#include "device/open.hpp"

namespace torcc {
namespace {

constexpr int block_threads = 256;
/// Left to CUDA in each process: its context, the kernels that it loads late, and cuBLAS's workspace.
constexpr Size runtime_bytes = Size{1280} << 20;

template <class Body>
__global__ void __launch_bounds__(block_threads) run_threads(const __grid_constant__ Body body, Size threads) {
  const Size thread = Size{blockIdx.x} * block_threads + threadIdx.x;
  if (thread < threads) body(thread);
}

/// A failure at work is one rank's alone, so it is not an Error.
void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("the GPU failed: ") + cudaGetErrorString(status));
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error("cuBLAS failed with status " + std::to_string(status));
}

/// The functions of cuBLAS that are used. The library stays loaded.
struct Cublas {
  static void* load() {
    const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
    void* library = dlopen(name.c_str(), RTLD_NOW);
    if (library == nullptr) library = dlopen((TORCC_CUDA_LIBRARIES "/" + name).c_str(), RTLD_NOW);
    if (library == nullptr) refuse_gpu("cuBLAS cannot be loaded", dlerror(), "Put its folder in LD_LIBRARY_PATH");
    return library;
  }
  void* library = load();

#define TORCC_FROM_CUBLAS(name, symbol) \
  decltype(&symbol) name = reinterpret_cast<decltype(&symbol)>(dlsym(library, #symbol))
  TORCC_FROM_CUBLAS(create, cublasCreate_v2);
  TORCC_FROM_CUBLAS(destroy, cublasDestroy_v2);
  TORCC_FROM_CUBLAS(set_stream, cublasSetStream_v2);
  TORCC_FROM_CUBLAS(sgemm, cublasSgemm_v2);
  TORCC_FROM_CUBLAS(dgemm, cublasDgemm_v2);
  TORCC_FROM_CUBLAS(sgemm_batched, cublasSgemmBatched);
  TORCC_FROM_CUBLAS(dgemm_batched, cublasDgemmBatched);
#undef TORCC_FROM_CUBLAS
};

/// A stream, with events for its latest tickets. An event is used again only once it has happened.
class Timeline {
 public:
  Timeline() {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    for (cudaEvent_t& event : events_) check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  }
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline() {
    cudaStreamSynchronize(stream_);
    for (cudaEvent_t event : events_) cudaEventDestroy(event);
    cudaStreamDestroy(stream_);
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_; }

  Ticket mark() {
    wait(last_ + 1 - std::ssize(events_));
    check(cudaEventRecord(event(++last_), stream_));
    return last_;
  }
  void wait(Ticket ticket) {
    if (ticket <= reached_) return;
    check(cudaEventSynchronize(event(ticket)));
    reached_ = ticket;
  }
  void hold(cudaStream_t other, Ticket ticket) const {
    if (ticket > reached_) check(cudaStreamWaitEvent(other, event(ticket), 0));
  }

 private:
  [[nodiscard]] cudaEvent_t event(Ticket ticket) const { return events_[ticket % events_.size()]; }

  cudaStream_t stream_ = nullptr;
  std::array<cudaEvent_t, 1024> events_{};
  Ticket last_ = 0, reached_ = 0;
};

class CudaDevice final : public Device {
 public:
  CudaDevice(std::string name, Size bytes) {
    // The default math mode keeps all of fp32's precision: no TF32.
    check(cublas_.create(&handle_));
    check(cublas_.set_stream(handle_, timeline(Stream::compute).stream()));
    cudaError_t status = cudaMalloc(&all_, bytes);
    if (status == cudaSuccess) status = cudaMallocHost(&pinned_, 2 * table_bytes(bytes));
    if (status != cudaSuccess) {
      refuse_gpu("its memory cannot be allocated", cudaGetErrorString(status), "Lower device-memory");
    }
    describe(std::move(name), {all_, static_cast<std::size_t>(bytes)}, pinned_);
  }

  ~CudaDevice() override {
    cudaDeviceSynchronize();
    cublas_.destroy(handle_);
    cudaFreeHost(pinned_);
    cudaFree(all_);
  }

  void upload(Stream stream, const std::byte* pinned, std::byte* to, Size bytes) override {
    check(cudaMemcpyAsync(to, pinned, bytes, cudaMemcpyHostToDevice, timeline(stream).stream()));
  }

  void download(Stream stream, const std::byte* from, std::byte* pinned, Size bytes) override {
    check(cudaMemcpyAsync(pinned, from, bytes, cudaMemcpyDeviceToHost, timeline(stream).stream()));
  }

  void launch(const kernels::Kernel& kernel, Size threads) override {
    if (threads == 0) return;
    std::visit([&](const auto& body) { start(body, threads); }, kernel);
  }

  void gemm(const Gemm& product) override {
    if (product.c.data.precision == Precision::fp32)
      return multiply<float>(cublas_.sgemm, cublas_.sgemm_batched, product);
    multiply<double>(cublas_.dgemm, cublas_.dgemm_batched, product);
  }

  Ticket mark(Stream stream) override { return timeline(stream).mark(); }
  void hold(Stream stream, Ticket ticket) override { timeline(other(stream)).hold(timeline(stream).stream(), ticket); }
  void wait(Stream stream, Ticket ticket) override { timeline(stream).wait(ticket); }

 private:
  Timeline& timeline(Stream stream) { return timelines_[static_cast<int>(stream)]; }

  template <class Body>
  void start(const Body& body, Size threads) {
    const auto blocks = static_cast<unsigned>(ceil_div(threads, block_threads));
    run_threads<<<blocks, block_threads, 0, timeline(Stream::compute).stream()>>>(body, threads);
    check(cudaGetLastError());
  }

  /// cuBLAS is column-major, so it is asked for the transpose, b^T a^T.
  template <class Real, class One, class Many>
  void multiply(One one, Many many, const Gemm& p) {
    if (std::max({p.m, p.n, p.k, p.a.stride, p.b.stride, p.c.stride}) > INT_MAX) check(CUBLAS_STATUS_NOT_SUPPORTED);
    const auto alpha = static_cast<Real>(p.alpha);
    const auto beta = static_cast<Real>(p.beta);
    const auto call = [&](auto function, auto a, auto b, auto c, auto... batch) {
      check(function(handle_, p.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, p.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                     p.n, p.m, p.k, &alpha, b, p.b.stride, a, p.a.stride, &beta, c, p.c.stride, batch...));
    };
    if (p.batch == 0) return call(one, p.a.data.as<Real>(), p.b.data.as<Real>(), p.c.data.as<Real>());
    const auto* origins = reinterpret_cast<Real* const*>(p.origins);
    call(many, origins, origins + p.batch, origins + 2 * p.batch, p.batch);
  }

  Cublas cublas_;
  std::array<Timeline, 2> timelines_;
  cublasHandle_t handle_ = nullptr;
  std::byte* all_ = nullptr;
  std::byte* pinned_ = nullptr;
};

void check_opening(cudaError_t status) {
  if (status == cudaSuccess) return;
  refuse_gpu("the GPU cannot be opened", cudaGetErrorString(status), "Run one rank for each GPU that is free");
}

int number_of(int place_on_node) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    refuse_gpu("there is no GPU here, or no driver for this CUDA", cudaGetErrorString(status),
               "Run on a node with an NVIDIA GPU");
  }
  return place_on_node % count;
}

cudaDeviceProp properties_of(int place_on_node) {
  cudaDeviceProp properties{};
  check_opening(cudaGetDeviceProperties(&properties, number_of(place_on_node)));
  return properties;
}

}  // namespace

std::string cuda_identity(int place_on_node) {
  const cudaUUID_t uuid = properties_of(place_on_node).uuid;
  return {uuid.bytes, sizeof uuid.bytes};
}

std::shared_ptr<Device> open_cuda_device(int place_on_node, int sharers, std::optional<Size> cap) {
  const cudaDeviceProp properties = properties_of(place_on_node);
  std::size_t free = 0;
  std::size_t total = 0;
  check_opening(cudaSetDevice(number_of(place_on_node)));
  check_opening(cudaMemGetInfo(&free, &total));
  cudaFuncAttributes attributes{};
  if (const cudaError_t status = cudaFuncGetAttributes(&attributes, run_threads<kernels::Sums>);
      status != cudaSuccess) {
    refuse_gpu("this torcc has no code for the GPU", cudaGetErrorString(status),
               "Build it with TORCC_CUDA_ARCHITECTURES set for that GPU");
  }
  // Ranks that share a GPU open it at the same time, so what is free says little of what is theirs.
  const Size share = (sharers == 1 ? static_cast<Size>(free) : static_cast<Size>(total) / sharers) - runtime_bytes;
  if (share < least_device_bytes) {
    refuse_gpu("the GPU has too little free memory", properties.name, "Run one rank for each GPU that is free");
  }
  return std::make_shared<CudaDevice>(properties.name, std::min(share, cap.value_or(share)));
}

}  // namespace torcc
