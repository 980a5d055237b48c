// Exchanges small results among the members of a team. Each member writes its letters straight into the shared memory
// of all members, itself included. That takes one trip through the cluster, where a sync and a read would take three.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/runtime/device/warp.cuh"
#include "kernels/sampling/sample/args.h"
#include "kernels/sampling/sample/team.cuh"
#include "kernels/shared/select/mailbox.cuh"

namespace kernel_grid::sampling {

using Letter = uint4;

// Exchanges use the two trays in turn. A member can be only one exchange ahead of another, whose letters it needs, so
// it never writes to a tray that is still being read.
struct PostStorage {
  // The first tray is larger, since each member sends two letters in the first exchange.
  static constexpr uint32_t kSecondTray = 2 * kMaxTeamSize;

  Letter letters[kSecondTray + kMaxTeamSize];
  select::Mailbox mailboxes[2];
};

// The letters of one exchange.
struct Tray {
  const Letter* letters;

  template <class Content>
  __device__ __forceinline__ Content at(uint32_t place) const {
    return std::bit_cast<Content>(letters[place]);
  }
};

// An exchange is a barrier of the block, then expect(), any number of sends, and receive().
class Post {
 public:
  __device__ __forceinline__ explicit Post(PostStorage& storage) : storage_(storage) {}

  // The whole team calls this once, before anything is sent. It ends with a team sync.
  __device__ __forceinline__ void open() const {
    if constexpr (team::kCanBeCluster) {
      if (threadIdx.x < 2) storage_.mailboxes[threadIdx.x].open();
      select::Mailbox::publish_opened();
    }
    team::sync();
  }

  // The whole block calls this, with the number of letters that it is going to get.
  __device__ __forceinline__ void expect(uint32_t letters) const {
    if constexpr (team::kCanBeCluster) {
      // A warp in the middle does this, since the first and the last ones are about to send.
      if (team::size() > 1 && threadIdx.x == kThreads / 2) {
        storage_.mailboxes[turn_ % 2].expect(letters * sizeof(Letter));
      }
    }
  }

  // A whole warp calls this, with the same arguments in each lane.
  template <class Content>
  __device__ __forceinline__ void send_to_all(uint32_t place, const Content& content) const {
    Letter& target = tray(turn_)[place];
    const auto letter = std::bit_cast<Letter>(content);
    if (team::size() > 1) return send_if(warp::lane() < team::size(), warp::lane(), target, letter);
    if (warp::lane() == 0) target = letter;
  }

  // Sends a letter to any place in the shared memory of a member of a cluster.
  __device__ __forceinline__ void send_if(bool is_wanted, uint32_t member, Letter& place, Letter letter) const {
    if constexpr (team::kCanBeCluster) storage_.mailboxes[turn_ % 2].send_if(is_wanted, member, &place, letter);
  }

  // The whole block calls this, and waits until the letters have come. They can be read until the barrier that
  // begins the next exchange.
  __device__ __forceinline__ Tray receive() {
    const uint32_t turn = turn_;
    if constexpr (team::kCanBeCluster) ++turn_;
    if (team::size() == 1) {
      __syncthreads();
    } else if constexpr (team::kCanBeCluster) {
      storage_.mailboxes[turn % 2].wait(turn / 2 % 2);
      __syncwarp();
    }
    return {tray(turn)};
  }

 private:
  __device__ __forceinline__ Letter* tray(uint32_t turn) const {
    return storage_.letters + turn % 2 * PostStorage::kSecondTray;
  }

  PostStorage& storage_;
  uint32_t turn_ = 0;
};

}  // namespace kernel_grid::sampling
