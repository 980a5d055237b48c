#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>

#include "kernels/runtime/grid/table.h"
#include "kernels/runtime/host/errors.h"
#include "kernels/runtime/host/gpus.h"

namespace kernel_grid {
namespace {

constexpr int kMaxDevices = 128;

// No GPU takes more, even with the opt-in to sizes that are not portable.
constexpr int kLargestCluster = 16;

// The wheel does not link the driver, so that it imports without one.
struct Driver {
  template <class Function>
  static Function* find(const char* name) {
    static void* const library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    void* function = library ? dlsym(library, name) : nullptr;
    if (function == nullptr) check_cuda(cudaErrorInsufficientDriver, "loading the driver");
    return reinterpret_cast<Function*>(function);
  }

  decltype(cuCtxGetCurrent)* get_current = find<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(cuCtxSetCurrent)* set_current = find<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  CUresult (*get_ordinal)(CUdevice*) = find<CUresult(CUdevice*)>("cuCtxGetDevice");
  CUresult (*get_stream_context)(CUstream, CUcontext*) = find<CUresult(CUstream, CUcontext*)>("cuStreamGetCtx");
  decltype(cuCtxGetId)* get_id = find<decltype(cuCtxGetId)>("cuCtxGetId");
  decltype(cuCtxGetDevResource)* get_resource = find<decltype(cuCtxGetDevResource)>("cuCtxGetDevResource");
};

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

Device query_device(int ordinal) {
  cudaDeviceProp properties;
  check_cuda(cudaGetDeviceProperties(&properties, ordinal), "reading the GPU's properties");
  Device device;
  device.compute_capability = properties.major * 10 + properties.minor;
  device.sm_count = properties.multiProcessorCount;
  device.shared_memory_per_block = static_cast<int>(properties.sharedMemPerBlockOptin);
  device.shared_memory_per_sm = static_cast<int>(properties.sharedMemPerMultiprocessor);
  device.max_cluster_size = properties.clusterLaunch ? kLargestCluster : 1;
  device.name = properties.name;
  check_cuda(cudaDriverGetVersion(&device.driver_version), "reading the driver's version");
  return device;
}

// What is known of each context. An entry is never changed, only hidden by a later one, so references stay valid.
class Contexts {
 public:
  const Device& find(int ordinal, Stream stream, bool shrink) {
    // A stream that will not name its context is taken to have the whole GPU.
    CUcontext context = nullptr;
    unsigned long long id = 0;
    const bool named =
        driver().get_stream_context(stream, &context) == CUDA_SUCCESS && driver().get_id(context, &id) == CUDA_SUCCESS;

    const auto matches = [&](const Entry& entry) { return entry.ordinal == ordinal && entry.id == id; };

    // Most processes have one context, which is found without the lock.
    if (const Entry* newest = newest_.load(std::memory_order_acquire); newest && matches(*newest) && !shrink) {
      return newest->device;
    }
    const std::lock_guard lock(mutex_);
    const auto known = std::ranges::find_if(entries_, matches);
    if (known != entries_.end() && !shrink) return known->device;
    Device device = known != entries_.end() ? known->device : get_device(ordinal);
    CUdevResource share{};
    if (named && driver().get_resource(context, &share, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS) {
      device.sm_count = static_cast<int>(share.sm.smCount);
    }
    if (shrink) device.max_cluster_size = std::max(device.max_cluster_size / 2, 1);
    newest_.store(&entries_.emplace_front(Entry{ordinal, id, std::move(device)}), std::memory_order_release);
    return entries_.front().device;
  }

 private:
  struct Entry {
    int ordinal;
    unsigned long long id;
    Device device;
  };

  std::mutex mutex_;
  std::deque<Entry> entries_;
  std::atomic<const Entry*> newest_ = nullptr;
};

Contexts& contexts() {
  static auto* const all = new Contexts;  // never freed, since another thread may be in a call at exit
  return *all;
}

}  // namespace

bool built_with_cuda() { return true; }

int device_count() {
  int driver = 0, count = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) return 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice) return 0;
  check_cuda(status, "counting GPUs");
  return count;
}

const Device& get_device(int ordinal) {
  static std::atomic<const Device*> cache[kMaxDevices];
  require(0 <= ordinal && ordinal < kMaxDevices, "a GPU's ordinal must be below ", kMaxDevices, ", got ", ordinal);
  const Device* device = cache[ordinal].load();
  if (device != nullptr) return *device;
  auto fresh = std::make_unique<Device>(query_device(ordinal));
  return cache[ordinal].compare_exchange_strong(device, fresh.get()) ? *fresh.release() : *device;
}

void check_cuda(int status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next, unrelated check would report it again
  const auto error = static_cast<cudaError_t>(status);
  if (error == cudaErrorInsufficientDriver || error == cudaErrorUnsupportedPtxVersion) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    throw RuntimeError(kernel_grid::unsupported_driver_message("this wheel", driver, CUDART_VERSION));
  }
  fail<RuntimeError>("CUDA error while ", action, ": ", cudaGetErrorString(error), " (", cudaGetErrorName(error), ")");
}

const Device& get_device(int ordinal, Stream stream) { return contexts().find(ordinal, stream, false); }

void shrink_clusters(int ordinal, Stream stream) { contexts().find(ordinal, stream, true); }

bool is_cluster_refusal(int status) {
  if (status != cudaErrorInvalidClusterSize) return false;
  cudaGetLastError();
  return true;
}

const ContextCalls& context_calls() {
  static const ContextCalls calls{
      .current = []() -> void* {
        CUcontext context = nullptr;
        driver().get_current(&context);
        return context;
      },
      .current_ordinal =
          [] {
            CUdevice ordinal = -1;
            driver().get_ordinal(&ordinal);
            return ordinal;
          },
      .enter = [](int ordinal) { check_cuda(cudaSetDevice(ordinal), "switching to the tensors' GPU"); },
      .restore = [](void* context) { driver().set_current(static_cast<CUcontext>(context)); },
  };
  return calls;
}

}  // namespace kernel_grid
