#pragma once

#include "kernels/grouped_gemm/gmm/hopper/scheduler.cuh"
#include "kernels/shared/sm90/copy.cuh"

namespace kernel_grid::grouped_gemm::hopper {

// Starts the copies of block `k_block` of a tile's operands. Called by one thread.
template <class Config>
__device__ void load_stage(const TensorMaps& maps, const Job& job, int k_block, int block,
                           typename Storage<Config>::Stage& stage, sm90::Barrier& filled) {
  constexpr int kBoxN = kRaggedK<Config> ? kBox : kTokenBoxRows;
  const Tile& tile = job.tile;
  const int k = k_block * kTileK - tile.k_padding;
  const int n_boxes = divide_up(tile.extent, kBoxN);

  filled.arrive_and_expect((kTileM + n_boxes * kBoxN) * kTileK * sizeof(uint16_t));
#pragma unroll
  for (int i = 0; i < kConsumers; ++i) {
    const int m = tile.m + i * kBox;
    if constexpr (kSwiglu<Config>) {
      sm90::load_box_5d(stage.m_operand[i], maps.m_operand, {k, m / (2 * kGateRun), tile.group}, filled);
    } else {
      const int3 at = Config::transpose == Transpose::kA   ? int3{m, k, job.first_row}
                      : Config::transpose == Transpose::kB ? int3{k, m, tile.group}
                                                           : int3{m, k, tile.group};
      sm90::load_box(stage.m_operand[i], maps.m_operand, at, filled);
    }
  }
  // Of a shared operand each block fetches every other box, for both.
#pragma unroll 1
  for (int i = job.multicast ? block : 0; i < n_boxes; i += job.multicast ? kClusterBlocks : 1) {
    const int n = tile.n + i * kBoxN;
    const int3 at = kRaggedK<Config> ? int3{n, k, job.first_row} : int3{k, n, 0};
    auto* box = stage.n_operand + i * kBoxN * kTileK;
    if (job.multicast) {
      sm90::load_box_for_pair(box, maps.n_operand, at, filled);
    } else {
      sm90::load_box(box, maps.n_operand, at, filled);
    }
  }
}

// Gives both blocks of the cluster the ticket that `sender`, a thread of the first, has drawn.
template <class Config, class TicketCursor>
__device__ int share_ticket(Storage<Config>& storage, const TicketCursor& slot, bool sender, uint32_t ticket) {
  auto& sent = storage.ticket_sent[slot.index];
  uint32_t& mailbox = storage.tickets[slot.index];
  if (sender) {
    for (int block = 0; block < kClusterBlocks; ++block) sm90::send_word(ticket, mailbox, sent, block);
  }
  if (threadIdx.x == 0) sent.arrive_and_expect(sizeof(mailbox));
  sent.wait(slot.parity);
  return mailbox;
}

// The producer warp: draws units of work and streams their operands through the stages.
template <class Config>
__device__ void produce(const TensorMaps& maps, const Matrices& matrices, const GroupSizes& sizes,
                        uint32_t* tickets_drawn, Storage<Config>& storage) {
  const int block = blockIdx.x % kClusterBlocks;
  const bool draws = threadIdx.x == 0 && block == 0;
  Scheduler<Config> scheduler(matrices, sizes);
  sm90::Cursor<Storage<Config>::kTickets> slot;
  auto cursor = Cursor<Config>::for_producer();

  Job job = scheduler.find(blockIdx.x / kClusterBlocks, block);
  while (job.tile.k_blocks != 0) {
    uint32_t drawn = 0;
#pragma unroll 1
    for (int k_block = 0; k_block < job.tile.k_blocks; ++k_block, ++cursor) {
      // Drawing late balances the clusters best; the last wait hides the latency.
      if (draws && k_block == job.tile.k_blocks - 1) drawn = atomicAdd(tickets_drawn, 1);
      storage.released[cursor.index].wait(cursor.parity);
      if (sm90::elect_lane()) {
        if (k_block == 0) storage.tiles[cursor.index] = job.tile;
        load_stage<Config>(maps, job, k_block, block, storage.stages[cursor.index], storage.filled[cursor.index]);
      }
      __syncwarp();
    }
    job = scheduler.find(share_ticket(storage, slot, draws, gridDim.x / kClusterBlocks + drawn), block);
    ++slot;
  }

  // The next stage tells the consumers to stop. Waiting for the others too keeps this block's
  // shared memory alive until the other block has sent its last release.
  for (int i = 0; i < Config::stages; ++i, ++cursor) {
    storage.released[cursor.index].wait(cursor.parity);
    if (i == 0 && threadIdx.x == 0) {
      storage.tiles[cursor.index] = job.tile;
      storage.filled[cursor.index].arrive();
    }
  }
}

}  // namespace kernel_grid::grouped_gemm::hopper
