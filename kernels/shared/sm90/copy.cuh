// Copies that run while their thread goes on: boxes of a tensor map (TMA), runs of bytes, and single words.
#pragma once

#include <cuda.h>

#include "kernels/shared/sm90/barrier.cuh"

namespace kernel_grid::sm90 {

// How L2 treats what a load brings. The values are what `createpolicy.fractional` returns for a fraction of one.
enum class Eviction : uint64_t {
  kNormal = 0x1000000000000000,
  kFirst = 0x12F0000000000000,  // This suits data that is read only once.
};

// A map must be a __grid_constant__ argument of the kernel.
__device__ __forceinline__ void prefetch_map(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// Coordinates come fastest first. What lies outside the tensor arrives as zeros, and counts among the barrier's bytes.
__device__ __forceinline__ void load_box(void* box, const CUtensorMap& map, int3 at, Barrier& filled,
                                         Eviction eviction = Eviction::kNormal) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
      " [%0], [%1, {%3, %4, %5}], [%2], %6;" ::"r"(shared_address(box)),
      "l"(&map), "r"(filled.address()), "r"(at.x), "r"(at.y), "r"(at.z), "l"(static_cast<uint64_t>(eviction))
      : "memory");
}

// The same for a map of five dimensions. The box starts at zero in the second and the third.
__device__ __forceinline__ void load_box_5d(void* box, const CUtensorMap& map, int3 at, Barrier& filled) {
  asm volatile(
      "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%3, %6, %6, %4, %5}], [%2];" ::"r"(shared_address(box)),
      "l"(&map), "r"(filled.address()), "r"(at.x), "r"(at.y), "r"(at.z), "r"(0)
      : "memory");
}

// Reads a box once, and delivers it to both blocks of a cluster of two, each of which counts it on its own barrier.
__device__ __forceinline__ void load_box_for_pair(void* box, const CUtensorMap& map, int3 at, Barrier& filled) {
  constexpr uint16_t kBothBlocks = 0b11;
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%3, %4, %5}], [%2], %6;" ::"r"(shared_address(box)),
      "l"(&map), "r"(filled.address()), "r"(at.x), "r"(at.y), "r"(at.z), "h"(kBothBlocks)
      : "memory");
}

// Both addresses and the size are multiples of 16.
__device__ __forceinline__ void load_bytes(void* shared, const void* global, int bytes, Barrier& filled) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                   shared_address(shared)),
               "l"(global), "r"(bytes), "r"(filled.address())
               : "memory");
}

// Copies four bytes. Barrier::arrive_after_words tells when they are there.
__device__ __forceinline__ void copy_word(void* shared, const void* global) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared_address(shared)), "l"(global) : "memory");
}

__device__ __forceinline__ void wait_for_words() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// Writes a word to its counterpart in block `block` of the cluster, and counts its bytes on that block's barrier.
__device__ __forceinline__ void send_word(uint32_t value, uint32_t& mailbox, Barrier& sent, int block) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], %1, [%2];" ::"r"(
                   cluster_address(&mailbox, block)),
               "r"(value), "r"(cluster_address(&sent, block))
               : "memory");
}

// Every thread that wrote to a box calls this before the barrier that precedes store_box.
__device__ __forceinline__ void fence_before_store() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// What lies outside the tensor is not written.
__device__ __forceinline__ void store_box(const CUtensorMap& map, int3 at, const void* box) {
  asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%2, %3, %4}], [%1];" ::"l"(&map),
               "r"(shared_address(box)), "r"(at.x), "r"(at.y), "r"(at.z)
               : "memory");
}

// The same, but it adds the box to a tensor of float32, and flushes subnormal numbers to zero.
__device__ __forceinline__ void add_box(const CUtensorMap& map, int3 at, const void* box) {
  asm volatile("cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group [%0, {%2, %3, %4}], [%1];" ::"l"(&map),
               "r"(shared_address(box)), "r"(at.x), "r"(at.y), "r"(at.z)
               : "memory");
}

// Closes a batch of this thread's stores. A batch may be empty.
__device__ __forceinline__ void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Waits until all but this thread's latest `Pending` batches have read their boxes.
template <int Pending>
__device__ __forceinline__ void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

// Stores four 8 x 8 matrices of 16-bit values, of each of which a lane holds one word, as wgmma leaves its sums.
// Lane 8 * i + r names the place of row r of matrix i.
template <bool Transposed>
__device__ __forceinline__ void store_matrices(void* row, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  if constexpr (Transposed) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(row)),
                 "r"(a), "r"(b), "r"(c), "r"(d)
                 : "memory");
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(row)), "r"(a),
                 "r"(b), "r"(c), "r"(d)
                 : "memory");
  }
}

}  // namespace kernel_grid::sm90
