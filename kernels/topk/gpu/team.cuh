// A team is the blocks that share a row. Solo is the team of one block, and Cluster that of up to kMaxClusterSize.
#pragma once

#include <concepts>
#include <cstdint>

#include "kernels/runtime/device/block_scan.cuh"
#include "kernels/topk/gpu/histogram.cuh"

namespace kernel_grid::topk::gpu {

// Where the k-th element of a team's histograms lies. A Prefix counts elements in earlier members, and in all of them.
struct Found {
  uint32_t bin;    // kBins if the histograms hold fewer than k elements
  Prefix better;   // the elements before that bin
  Prefix through;  // those up to its end, if there is such a bin
  bool nan;        // whether any member met a NaN; the other fields then mean nothing
};

// Every thread of every member makes each call, except where it says otherwise.
template <class T>
concept Team = requires(T team, Histogram& histogram, void (*report)(const Found&), uint32_t count, bool nan,
                        uint64_t* list, Prefix listed, uint64_t* place, uint64_t key) {
  typename T::Storage;

  // This block's number in the team. Members hold the row's columns in this order, and member 0 is the leader.
  { team.member() } -> std::same_as<int>;

  // Waits until all members can receive. It comes once, before any call below.
  team.assemble();

  // Empties the histogram, and has one thread of each member report where the team's count-th element lies.
  // A barrier must come before the call, and one after it.
  team.search(histogram, count, nan, report);

  // Completes each member's list, in which it has put `count` entries from `listed.before` on. At most once.
  // Only the threads that pass true, of which thread 0 is one, wait for the list and may read it.
  team.share_list(list, listed, count, true);

  // Any thread may store keys at places in the leader's shared memory. The leader then waits for `count` of them.
  team.send_to_leader(place, key);
  team.wait_for_keys(count);
};

}  // namespace kernel_grid::topk::gpu
