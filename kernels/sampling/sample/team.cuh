// The blocks that share a row: a cluster, or a single block. After a sync, a member may read the shared memory of the
// others, and a further barrier of the cluster must then keep them from changing it or exiting. All members reach the
// same decisions, so none has to announce one.
#pragma once

#include <cstdint>

namespace kernel_grid::sampling::team {

#if __CUDA_ARCH__ >= 900

inline constexpr bool kCanBeCluster = true;

__device__ __forceinline__ uint32_t size() { return __clusterSizeInBlocks(); }
__device__ __forceinline__ uint32_t member() { return blockIdx.x & (size() - 1); }

template <class T>
__device__ __forceinline__ const T& of(uint32_t member, const T& mine) {
  return *static_cast<const T*>(__cluster_map_shared_rank(&mine, member));
}

// The same shared memory, at an address that stays in a register. The compiler would otherwise rebuild the address
// before nearly every use, from the block's place in its cluster, which is slow to read. A whole warp calls this.
template <class T>
__device__ __forceinline__ T& pinned(T& shared) {
  return *static_cast<T*>(
      __cvta_shared_to_generic(__reduce_max_sync(~0u, uint32_t(__cvta_generic_to_shared(&shared)))));
}

// A barrier of the cluster in two halves. It orders no memory.
__device__ __forceinline__ void arrive() {
  if (size() > 1) asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
}
__device__ __forceinline__ void wait() {
  if (size() > 1) asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
}

// The fence covers shared memory only. The barrier's own ordering would also wait for global memory, which is slower.
__device__ __forceinline__ void sync() {
  __syncthreads();
  if (size() == 1) return;
  asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
  arrive();
  wait();
}

#else

inline constexpr bool kCanBeCluster = false;

__device__ __forceinline__ uint32_t size() { return 1; }
__device__ __forceinline__ uint32_t member() { return 0; }

template <class T>
__device__ __forceinline__ const T& of(uint32_t, const T& mine) {
  return mine;
}

template <class T>
__device__ __forceinline__ T& pinned(T& shared) {
  return shared;
}

__device__ __forceinline__ void arrive() {}
__device__ __forceinline__ void wait() {}
__device__ __forceinline__ void sync() { __syncthreads(); }

#endif

// Sizes are powers of two, so a shift divides by one.
__device__ __forceinline__ uint32_t log_size() { return 31 - __clz(size()); }

}  // namespace kernel_grid::sampling::team
