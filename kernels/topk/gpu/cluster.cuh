// The team of the blocks of one cluster. team.cuh says what each call means, and mailbox.cuh how the members talk.
//
// To send every histogram to every member would take too long, so a search has two exchanges. The bins form eight
// groups, and warp g of each member looks after group g.
//
// 1. The members exchange the totals of their groups. From those, each can tell which group holds the k-th element.
// 2. That group's warps exchange its bins, and each finds the bin that holds the k-th element.
//
// Every member thus has the same numbers and comes to the same result, with no leader and no cluster-wide barrier.
// A member waits for all that is sent to it, so none exits while a message is on its way in.
#pragma once

#include <cstdint>

#include "kernels/shared/select/mailbox.cuh"
#include "kernels/topk/gpu/solo.cuh"
#include "kernels/topk/select/args.h"

namespace kernel_grid::topk::gpu {

class Cluster {
  using Mailbox = select::Mailbox;

  static constexpr int kGroups = kMinClusterThreads / warp::kLanes;
  static constexpr int kGroupBins = kBins / kGroups;
  static_assert(kGroupBins == 2 * warp::kLanes, "a lane looks after two bins");

  // A member that met a NaN adds this to its total of group 0. No cluster holds so many elements, so the search then
  // ends in that group, whose count shows the flag.
  static constexpr uint32_t kNanFlag = 1 << 24;

  // The widest message is 16 bytes, or eight running sums, so this many lanes carry a group's bins to one member.
  static constexpr int kCarriers = kGroupBins / 8;

  using GroupTotals = uint32_t[kMaxClusterSize][kGroups];

 public:
  struct Storage {
    // Searches alternate between two buffers, since a quick member may begin its next search while some of our warps
    // still read the totals of this one.
    alignas(16) GroupTotals group_totals[2];
    // For each member, the running sums over the bins of one group. A member holds fewer than 65,536 elements.
    alignas(16) uint16_t bin_sums[kMaxClusterSize][kGroupBins];
    Mailbox for_groups, for_bins, for_list, for_keys;
  };

  // The team is `members` blocks of the cluster, from the rank `leader` on. Each of the other blocks must exit, or be
  // in another team of two or more. `warp` is warp::index().
  __device__ __forceinline__ Cluster(Storage& storage, int leader, int members, int warp)
      : storage_(storage), leader_(leader), members_(members), warp_(warp) {
    if (is_alone()) return;
    // The sums of absent members stay zero, so that adding up all of them needs no tests.
    if (threadIdx.x >= members * kCarriers && threadIdx.x < kMaxClusterSize * kCarriers) {
      reinterpret_cast<uint4*>(storage.bin_sums)[threadIdx.x] = {};
    }
    // Warp 0 has other work at this point.
    if (threadIdx.x == warp::kLanes) {
      storage.for_groups.open();
      storage.for_bins.open();
      storage.for_list.open();
      storage.for_keys.open();
      Mailbox::publish_opened();
    }
    __syncwarp();
    Mailbox::announce_open();
  }

  __device__ __forceinline__ int member() const { return blockIdx.x - leader_; }

  __device__ __forceinline__ void assemble() {
    if (!is_alone()) Mailbox::wait_until_all_open();
  }

  template <class Report>
  __device__ __forceinline__ void search(Histogram& histogram, uint32_t k, bool nan, Report report) {
    if (is_alone()) return Solo(warp_).search(histogram, k, nan, report);
    const uint32_t parity = search_parity_;
    search_parity_ ^= 1;
    const int group = warp_;
    if (group >= kGroups) return;

    const uint2 counts = histogram.take<uint2>(threadIdx.x);
    send_group_total(warp::sum(counts.x + counts.y) + (nan && group == 0 ? kNanFlag : 0), parity);
    const uint4 sums = running_sums(counts);  // computed while the totals travel
    const Span share = receive_group_totals(parity);
    const Span in_team = {warp::sum(share.before), warp::sum(share.through)};
    // If there are fewer than k elements, the last group goes on and reports that.
    if (in_team.before >= k || (in_team.through < k && group != kGroups - 1)) return;

    send_bin_sums(sums);
    const uint32_t bin = receive_bin_sums(k - in_team.before, parity);
    const Span at_bin = narrow_to_bin(share, bin);
    const Found found = {.bin = group * kGroupBins + bin,
                         .better = add_up(at_bin.before),
                         .through = add_up(at_bin.through),
                         .nan = in_team.through >= kNanFlag};
    if (warp::lane() == 0) report(found);
  }

  __device__ __forceinline__ void share_list(uint64_t* list, Prefix listed, uint32_t count, bool reads) {
    if (is_alone()) return;
    // Each set of kMaxClusterSize threads carries one entry to all the other members.
    const int to = threadIdx.x % kMaxClusterSize;
    if (to < members_ && to != member()) {
      uint64_t* const mine = list + listed.before;
#pragma unroll 1
      for (uint32_t i = threadIdx.x / kMaxClusterSize; i < count; i += blockDim.x / kMaxClusterSize) {
        storage_.for_list.send(leader_ + to, &mine[i], mine[i]);
      }
    }
    if (threadIdx.x == 0) storage_.for_list.expect((listed.total - count) * sizeof(uint64_t));
    if (reads) storage_.for_list.wait(0);
  }

  __device__ __forceinline__ void send_to_leader(uint64_t* place, uint64_t key) {
    if (is_alone()) {
      *place = key;
    } else {
      storage_.for_keys.send(leader_, place, key);
    }
  }

  __device__ __forceinline__ void wait_for_keys(uint32_t count) {
    if (is_alone()) return;
    if (threadIdx.x == 0) storage_.for_keys.expect(count * sizeof(uint64_t));
    storage_.for_keys.wait(0);
  }

 private:
  // How many elements come before a group or a bin, and how many up to its end.
  struct Span {
    uint32_t before;
    uint32_t through;
  };

  __device__ __forceinline__ bool is_alone() const { return members_ == 1; }

  // Two lanes of a warp read what each member has sent. One takes the first four groups, and one the last four.
  static __device__ __forceinline__ int member_of_lane() { return warp::lane() / 2; }
  static __device__ __forceinline__ int half_of_lane() { return warp::lane() % 2; }
  __device__ __forceinline__ bool lane_has_member() const { return member_of_lane() < members_; }

  // Adds up the lanes' shares of a count.
  __device__ __forceinline__ Prefix add_up(uint32_t share) const {
    return {warp::sum(member_of_lane() < member() ? share : 0), warp::sum(share)};
  }

  __device__ __forceinline__ void send_group_total(uint32_t total, uint32_t parity) {
    GroupTotals& totals = storage_.group_totals[parity];
    const int to = warp::lane();
    storage_.for_groups.send_if(to < members_, leader_ + to, &totals[member()][warp_], total);
    if (threadIdx.x == 0) storage_.for_groups.expect(members_ * sizeof(totals[0]));
  }

  // Returns this lane's share of the span of its warp's group.
  __device__ __forceinline__ Span receive_group_totals(uint32_t parity) const {
    static_assert(kGroups == 8 && kMaxClusterSize == 16, "a warp reads all the totals in one load");
    const int groups_before = lane_has_member() ? warp_ - 4 * half_of_lane() : -1;
    storage_.for_groups.wait(parity);
    const uint4 four = reinterpret_cast<const uint4*>(storage_.group_totals[parity])[warp::lane()];
    const auto sum_of_first = [&](int count) {
      return (count > 0 ? four.x : 0) + (count > 1 ? four.y : 0) + (count > 2 ? four.z : 0) + (count > 3 ? four.w : 0);
    };
    return {sum_of_first(groups_before), sum_of_first(groups_before + 1)};
  }

  // Takes the counts of this lane's two bins, and returns the eight running sums that it is to carry.
  static __device__ __forceinline__ uint4 running_sums(uint2 counts) {
    const uint32_t through = warp::inclusive_sum(counts.x + counts.y);
    const uint32_t pair = (through - counts.y) | through << 16;
    const int from = warp::lane() % kCarriers * 4;
    return {warp::broadcast(pair, from), warp::broadcast(pair, from + 1), warp::broadcast(pair, from + 2),
            warp::broadcast(pair, from + 3)};
  }

  __device__ __forceinline__ void send_bin_sums(uint4 sums) {
    const uint4* const place = reinterpret_cast<uint4*>(storage_.bin_sums[member()]) + warp::lane() % kCarriers;
#pragma unroll
    for (int first = 0; first < kMaxClusterSize; first += warp::kLanes / kCarriers) {
      const int to = first + warp::lane() / kCarriers;
      storage_.for_bins.send_if(to < members_, leader_ + to, place, sums);
    }
    if (warp::lane() == 0) storage_.for_bins.expect(members_ * sizeof(storage_.bin_sums[0]));
  }

  // Returns the bin of the group's k-th element, which is the number of bins whose running sum is under k.
  __device__ __forceinline__ uint32_t receive_bin_sums(uint32_t k, uint32_t parity) const {
    storage_.for_bins.wait(parity);
    uint32_t even = 0, odd = 0;
#pragma unroll
    for (int from = 0; from < kMaxClusterSize; ++from) {
      const uint32_t pair = reinterpret_cast<uint32_t*>(storage_.bin_sums[from])[warp::lane()];
      // A dot product with the bytes (1, 0) or (0, 1) adds one half of the pair in one instruction.
      even = __dp2a_lo(pair, 0x0001u, even);
      odd = __dp2a_lo(pair, 0x0100u, odd);
    }
    return warp::sum((even < k) + (odd < k));
  }

  // From this lane's share of the group's span to its share of one bin's. A bin past the group's end is empty.
  __device__ __forceinline__ Span narrow_to_bin(Span group, uint32_t bin) const {
    const auto& sums = storage_.bin_sums[member_of_lane()];
    const uint32_t before = sums[max(bin, 1u) - 1], through = sums[min(bin, kGroupBins - 1u)];
    const bool adds = half_of_lane() == 0;
    return {group.before + (adds && bin > 0 ? before : 0), group.before + (adds ? through : 0)};
  }

  Storage& storage_;
  int leader_;
  int members_;
  int warp_;
  uint32_t search_parity_ = 0;  // whether the number of searches so far is odd
};

static_assert(Team<Cluster>);

}  // namespace kernel_grid::topk::gpu
