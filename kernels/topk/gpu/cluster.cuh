// A team of the blocks of one cluster. They talk by storing into each other's shared memory, with no cluster-wide
// barrier after the first. A block waits for all that is sent to it, so none exits with a message on its way in.
#pragma once

#include <cutlass/arch/barrier.h>

#include <cstdint>
#include <cute/arch/cluster_sm90.hpp>

#include "kernels/topk/gpu/shortlist.cuh"
#include "kernels/topk/gpu/solo.cuh"
#include "kernels/topk/select/args.h"

namespace kernel_grid::topk::gpu {

class Cluster {
  using Barrier = cutlass::arch::ClusterTransactionBarrier;

  // Each of 8 warps searches one group of 64 bins.
  static constexpr int kGroups = 8, kGroupBins = kBins / kGroups;

  // Added to a member's count of group 0. No cluster holds this many elements.
  static constexpr uint32_t kNanFlag = 1 << 24;

 public:
  static constexpr bool kIsCluster = true;

  struct Storage {
    // Two turns, because a member may begin its next search while some of our warps still read this one's counts.
    alignas(16) uint32_t group_counts[2][kMaxClusterSize][kGroups];
    alignas(16) uint16_t bin_sums[kMaxClusterSize][kGroupBins];
    Shortlist shortlist;
    uint64_t groups_delivered;
    uint64_t bins_delivered;
    uint64_t list_delivered;
    uint64_t keys_delivered;
  };

  __device__ __forceinline__ Cluster(Storage& storage, bool in_cluster) : storage_(storage), in_cluster_(in_cluster) {
    if (!in_cluster_) return;
    if (threadIdx.x == 0) {
      storage.shortlist.listed = 0;
      Barrier::init(&storage.groups_delivered, 1);
      Barrier::init(&storage.bins_delivered, 1);
      Barrier::init(&storage.list_delivered, 1);
      Barrier::init(&storage.keys_delivered, 1);
      cutlass::arch::fence_barrier_init();
    }
    __syncwarp();
    cute::cluster_arrive_relaxed();
  }

  __device__ __forceinline__ int member() const { return blockIdx.x; }

  // Waits until every block can receive. From here on only the first `members` take part, and the rest may exit.
  __device__ __forceinline__ void assemble(int members) {
    members_ = members;
    if (in_cluster_) cute::cluster_wait();
  }

  // The members exchange the counts of all groups, and then the bins of the one group that holds the k-th element.
  template <int kThreads>
  __device__ __forceinline__ void search(Histogram& histogram, uint32_t k, bool nan, BlockScan<kThreads>& scan,
                                         Found& found) {
    static_assert(kThreads >= kGroups * warp::kLanes, "a cluster's block needs a warp for each group of bins");
    if (members_ == 1) return Solo().search(histogram, k, nan, scan, found);
    const int group = scan.warp_index(), lane = warp::lane();
    const uint32_t turn = turns_ & 1;
    turns_ ^= 1;
    if (group >= kGroups) return;

    uint32_t sums[2];
    histogram.take(sums);
    const uint32_t in_group = warp::sum(sums[1]) + (nan && group == 0 ? kNanFlag : 0);
    auto& counts = storage_.group_counts[turn];
    const bool is_member = lane < members_;  // lane m talks to member m
    if (is_member) send(&counts[member()][group], in_group, &storage_.groups_delivered, lane);
    if (threadIdx.x == 0) Barrier::arrive_and_expect_tx(&storage_.groups_delivered, members_ * sizeof(counts[0]));
    const uint32_t through_lane = warp::inclusive_sum(sums[1]);
    Barrier::wait(&storage_.groups_delivered, turn);

    uint32_t before_group = 0, through_group = 0;
    if (is_member) {
#pragma unroll
      for (int other = 0; other < kGroups - 1; ++other) before_group += other < group ? counts[lane][other] : 0;
      through_group = before_group + counts[lane][group];
    }
    const uint32_t before = warp::sum(before_group), through = warp::sum(through_group);
    if (before >= k || (through < k && group != kGroups - 1)) return;

    const uint32_t passed = bins_under(k - before, through_lane - sums[1] + sums[0], through_lane, turn);
    uint32_t better = before_group, through_bin = through_group;
    if (is_member && passed > 0) better += storage_.bin_sums[lane][passed - 1];
    if (is_member && passed < kGroupBins) through_bin = before_group + storage_.bin_sums[lane][passed];
    const Found mine = {group * kGroupBins + passed,
                        warp::sum(better),
                        warp::sum(through_bin),
                        through >= kNanFlag,
                        warp::sum(lane < member() ? better : 0),
                        warp::sum(lane < member() ? through_bin : 0)};
    if (lane == 0) found = mine;
  }

  // A warp ranks one candidate at a time, and more than 8 turns take longer than a histogram. So does any, in one
  // block.
  template <int kThreads>
  __device__ __forceinline__ bool can_list(uint32_t candidates) const {
    return members_ > 1 && candidates <= min(Shortlist::kCapacity, 8u * BlockScan<kThreads>::kWarps);
  }

  // Like search, among the team's `candidates`, which are exactly its elements in [best, worst]. Ends with a barrier.
  template <class F, int kThreads, class Source>
  __device__ __forceinline__ void search_list(const Source& source, uint32_t best, uint32_t worst, Prefix candidates,
                                              uint32_t k, const BlockScan<kThreads>& scan, Found& found) {
    Shortlist& list = storage_.shortlist;
    list.gather<F, kThreads>(source, best, worst, candidates.before);
    __syncthreads();
    const uint32_t count = list.listed;
    const int to = threadIdx.x % kMaxClusterSize;
    if (to < members_ && to != member()) {
      uint32_t* const mine = list.ranks + candidates.before;
#pragma unroll 1
      for (uint32_t i = threadIdx.x / kMaxClusterSize; i < count; i += kThreads / kMaxClusterSize) {
        send(&mine[i], mine[i], &storage_.list_delivered, to);
      }
    }
    if (threadIdx.x == 0) {
      Barrier::arrive_and_expect_tx(&storage_.list_delivered, (candidates.total - count) * sizeof(uint32_t));
    }
    Barrier::wait(&storage_.list_delivered, turns_ >> 1);
    turns_ ^= 2;
    list.search(best, candidates, k, scan, found);
    __syncthreads();
    if (threadIdx.x == 0) list.listed = 0;
  }

  // Stores at this shared-memory address of member 0, which then calls wait_for_gathered with the team's total.
  __device__ __forceinline__ void send_to_leader(uint64_t* address, uint64_t value) {
    if (members_ == 1) {
      *address = value;
    } else {
      send(address, value, &storage_.keys_delivered, 0);
    }
  }

  __device__ __forceinline__ void wait_for_gathered(int count) {
    if (members_ == 1) return;
    if (threadIdx.x == 0) Barrier::arrive_and_expect_tx(&storage_.keys_delivered, count * sizeof(uint64_t));
    Barrier::wait(&storage_.keys_delivered, 0);
  }

 private:
  template <class T>
  static __device__ __forceinline__ void send(const void* address, T value, const uint64_t* barrier, int to) {
    ptx::send(cute::set_block_rank(cute::cast_smem_ptr_to_uint(address), to), value,
              cute::set_block_rank(cute::cast_smem_ptr_to_uint(barrier), to));
  }

  // Exchanges one group's running sums, two a lane, and counts the bins whose sum over all members is under k.
  __device__ __forceinline__ uint32_t bins_under(uint32_t k, uint32_t even, uint32_t odd, uint32_t turn) {
    // A quarter of the warp carries the 64 sums to one member.
    const int from = warp::lane() % 8 * 4, quarter = warp::lane() / 8;
    const uint32_t pair = even | odd << 16;
    const uint4 eight = {warp::broadcast(pair, from), warp::broadcast(pair, from + 1), warp::broadcast(pair, from + 2),
                         warp::broadcast(pair, from + 3)};
#pragma unroll
    for (int first = 0; first < kMaxClusterSize; first += 4) {
      const int to = first + quarter;
      if (to < members_) send(&storage_.bin_sums[member()][2 * from], eight, &storage_.bins_delivered, to);
    }
    if (warp::lane() == 0) {
      Barrier::arrive_and_expect_tx(&storage_.bins_delivered, members_ * sizeof(storage_.bin_sums[0]));
    }
    Barrier::wait(&storage_.bins_delivered, turn);

    uint2 total = {0, 0};
#pragma unroll
    for (int other = 0; other < kMaxClusterSize; ++other) {
      const uint32_t sums = other < members_ ? reinterpret_cast<uint32_t*>(storage_.bin_sums[other])[warp::lane()] : 0;
      total = {__dp2a_lo(sums, 0x0001u, total.x), __dp2a_lo(sums, 0x0100u, total.y)};
    }
    return warp::sum((total.x < k) + (total.y < k));
  }

  Storage& storage_;
  bool in_cluster_;
  int members_ = 1;     // a power of two
  uint32_t turns_ = 0;  // the phases of the barriers: bit 0 for searches, bit 1 for lists
};

}  // namespace kernel_grid::topk::gpu
