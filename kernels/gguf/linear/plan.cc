// The numbers here were measured on an H100. For other GPUs the same rules are applied to their SMs and shared memory.
#include "kernels/gguf/linear/plan.h"

#include <algorithm>

namespace kernel_grid::gguf {
namespace {

// Up to this many strips on each SM, one block for each SM does best.
constexpr int kOneBlockStrips = 16;

// Two warps for each of an SM's schedulers, which is the least that hides their waits.
constexpr int kBusyWarps = 8;

// With a barrier after every round, the warps of a block lose about 5% to waiting for each other.
constexpr int kLeastPanelRounds = 2;

// One instruction of a tensor core takes this many tokens.
constexpr int kGroupTokens = 8;

constexpr int kWarpgroupStrips = 4;
constexpr int kMaxSplits = 8;
constexpr size_t kMaxScratchBytes = 224 << 20;

int chunks_of(const Product& product) { return ceil_div(product.inputs, kChunkElements); }
int64_t strips_of(const Product& product) { return ceil_div(product.outputs, kStripRows); }
ChunkLayout layout_of(const QType& qtype) { return {qtype.block_elements, qtype.block_bytes}; }

void plan_tiles(DirectArgs& args) {
  const Product& product = args.product;
  const int most = DirectArgs::max_tile_tokens(size_of(product.dtype));
  if (!product.ids.data) {
    args.tiles = ceil_div(product.tokens, most);
    args.tile_tokens = ceil_div(product.tokens, args.tiles);
    return;
  }
  // Grouping costs a launch, and pays once many tokens share an expert.
  constexpr int kLeastToGroup = 32, kLeastTile = 8;
  args.tiles = product.tokens;
  if (product.tokens < std::max(kLeastToGroup, product.experts) || product.experts > DirectArgs::kMaxGroupedExperts)
    return;
  const int64_t mean = product.tokens / std::max(product.experts, 1);
  args.tile_tokens = std::min<int64_t>(round_up(2 * mean, kLeastTile), most);
  // Each expert, and the ids out of range, may leave one tile unfilled.
  args.tiles = std::min(product.tokens, product.tokens / args.tile_tokens + product.experts + 1);
}

int token_bytes(const Product& product) { return product.inputs * size_of(product.dtype); }
int chunks_of_split(const DirectArgs& args) { return ceil_div(chunks_of(args.product), args.splits); }
int tile_chunk_bytes(const DirectArgs& args) {
  return args.tile_tokens * DirectArgs::token_pitch(size_of(args.product.dtype));
}

// A large panel delays the first product.
int panel_chunks_at_most(const DirectArgs& args) {
  constexpr int kPanelBytes = 56 << 10;
  return kPanelBytes / tile_chunk_bytes(args);
}

int direct_shared_bytes(const DirectArgs& args, const QType& qtype) {
  return qtype.codebook_bytes + kStages * args.teams * args.strips * layout_of(qtype).stage_bytes() +
         std::min(2 * args.panel_chunks, chunks_of_split(args)) * tile_chunk_bytes(args);
}

// Each SM gets one block. This fails if its strips do not fit shared memory.
bool plan_one_wave(const Device& gpu, DirectArgs& args, const QType& qtype, int max_warps, bool can_split) {
  const Product& product = args.product;
  const auto strips_of_block = [&](int splits) {
    const int64_t strips = ceil_div(strips_of(product) * args.tiles, std::max(gpu.sm_count / splits, 1));
    return static_cast<int>(std::min(strips, strips_of(product)));
  };
  const auto fits = [&](int splits) {
    DirectArgs least = args;
    least.splits = splits;
    least.strips = strips_of_block(splits);
    return least.strips <= max_warps && direct_shared_bytes(least, qtype) <= gpu.shared_memory_per_block;
  };
  if (!fits(1)) return false;

  // Every block reads its columns of x, so two that split the columns read half as much for twice the rows. That also
  // spreads a few strips more evenly, if the rows are long enough to pay for the cluster.
  constexpr int kLeastBytesToSplit = 64 << 10, kFewStrips = 3, kLeastChunksToSplit = 16;
  const bool x_is_large = int64_t{args.tile_tokens} * token_bytes(product) >= kLeastBytesToSplit;
  const bool strips_are_few = strips_of_block(1) <= kFewStrips && chunks_of(product) >= kLeastChunksToSplit;
  args.splits = can_split && (x_is_large || strips_are_few) && fits(2) ? 2 : 1;
  args.strips = strips_of_block(args.splits);

  // Beyond what keeps the SM busy, a team is worth its start only if it gets several chunks, and has room in a panel.
  // With one group of tokens, a split block gains from a third warp for each scheduler.
  constexpr int kChunksPerTeam = 4;
  const int busy = args.splits > 1 && args.tile_tokens <= kGroupTokens ? kBusyWarps * 3 / 2 : kBusyWarps;
  const int worthwhile =
      std::min(chunks_of_split(args) / kChunksPerTeam, panel_chunks_at_most(args) / kLeastPanelRounds);
  args.teams = std::max(ceil_div(busy, args.strips), worthwhile);
  return true;
}

// Small blocks even out among the SMs, but the more tokens there are, the more strips should share them.
void plan_many_waves(DirectArgs& args, int64_t strips_per_sm) {
  // From here on the last wave counts for little, and a warp does best with whole rows.
  constexpr int kStripsForWholeRows = 48;
  const int warps = args.tile_tokens <= 2 ? 4 : 8;
  args.splits = 1;
  args.teams = strips_per_sm < kStripsForWholeRows && args.tile_tokens <= kGroupTokens ? 2 : 1;
  args.strips = std::min<int64_t>(warps / args.teams, strips_of(args.product));
}

// Sizes the panels, and shrinks the block until it fits.
void plan_shared_memory(const Device& gpu, DirectArgs& args, const QType& qtype, int max_warps) {
  // A block gets a share of the panels' room by its warps. Two panels let it start on half of x, unless that is little.
  const int room = panel_chunks_at_most(args) * args.strips / max_warps;
  const int all_rounds = ceil_div(chunks_of_split(args), args.teams);
  const int wanted = all_rounds < 2 * kLeastPanelRounds ? all_rounds : ceil_div(all_rounds, 2);
  // With several groups of tokens, the smallest panels do best.
  int rounds = std::max(args.tile_tokens <= kGroupTokens ? std::min(wanted, room) : 0, kLeastPanelRounds);
  const auto fits = [&] {
    args.panel_chunks = rounds * args.teams;
    args.shared_bytes = direct_shared_bytes(args, qtype);
    return args.shared_bytes <= gpu.shared_memory_per_block;
  };
  while (!fits() && rounds > kLeastPanelRounds) --rounds;
  while (!fits() && (args.teams - 1) * args.strips >= kBusyWarps) --args.teams;
  while (!fits() && rounds > 1) --rounds;
  while (!fits() && args.teams * args.strips > 1) --(args.teams > 1 ? args.teams : args.strips);
}

void plan_prefetches(const Device& gpu, DirectArgs& args, const QType& qtype, bool is_one_wave) {
  const Product& product = args.product;
  // With experts, nothing may be read before the kernels ahead have ended, and then it is too late to gain from this.
  if (product.ids.data) return;
  // About this much arrives while one kernel ends and the next one starts. More would delay the first chunks.
  constexpr int kRowBytes = 288;
  const int split_bytes = product.inputs / kChunkElements / args.splits * layout_of(qtype).bytes;
  if (is_one_wave) args.prefetch_bytes = std::min(kRowBytes, split_bytes);
  const int first_blocks = std::min<int64_t>(ceil_div(strips_of(product), args.strips) * args.splits, gpu.sm_count);
  args.x_prefetch_bytes = round_up(ceil_div(token_bytes(product), first_blocks), kL2LineBytes);
}

int hopper_shared_bytes(const HopperArgs& args, const QType& qtype) {
  return qtype.codebook_bytes + args.piece_stages * args.tile_tokens * HopperArgs::kPieceElements * sizeof(uint16_t) +
         args.strips * kStages * layout_of(qtype).stage_bytes() + HopperArgs::kBarrierBytes;
}

int64_t blocks_of(const HopperArgs& args) {
  return ceil_div(strips_of(args.product), args.strips) * args.tiles * args.splits;
}

// Blocks of one warpgroup, with as many splits as give each SM `warps` warps.
void plan_narrow_tile(const Device& gpu, HopperArgs& args, int warps) {
  const int64_t strips = strips_of(args.product);
  args.strips = kWarpgroupStrips;
  args.splits = std::clamp<int64_t>(gpu.sm_count * warps / strips, 1, std::min(kMaxSplits, chunks_of(args.product)));
}

// An SM holds one block, so what counts is how evenly the blocks fill their last wave.
void plan_wide_tile(const Device& gpu, HopperArgs& args, const QType& qtype, int max_warps) {
  constexpr double kMicrosecondsPerStripChunk = 0.155, kStripsOfOverhead = 3;
  constexpr double kBlockMicroseconds = 2, kCombineMicroseconds = 2, kPartialSumBytesPerMicrosecond = 2e6;
  const auto microseconds = [&](const HopperArgs& plan) {
    const int chunks = ceil_div(chunks_of(plan.product), plan.splits);
    const double block = kBlockMicroseconds + chunks * (plan.strips + kStripsOfOverhead) * kMicrosecondsPerStripChunk;
    return ceil_div(blocks_of(plan), gpu.sm_count) * block +
           (plan.splits > 1 ? kCombineMicroseconds + partial_sums_bytes(plan) / kPartialSumBytesPerMicrosecond : 0);
  };
  HopperArgs plan = args;
  for (; plan.strips <= max_warps; plan.strips += kWarpgroupStrips) {
    for (plan.splits = 1; plan.splits <= std::min(kMaxSplits, chunks_of(plan.product)); ++plan.splits) {
      const bool fits = hopper_shared_bytes(plan, qtype) <= gpu.shared_memory_per_block;
      if (fits && microseconds(plan) < microseconds(args)) args = plan;
    }
  }

  // Arranging this much x takes long enough for the first blocks' first whole chunks to arrive meanwhile.
  args.chunk_bytes = layout_of(qtype).bytes;
  args.prefetch_rows = std::min(args.product.outputs, ceil_div(gpu.sm_count, args.tiles) * args.strips * kStripRows);
  args.prefetch_bytes = std::min(args.product.inputs / kChunkElements / args.splits, kStages) * args.chunk_bytes;
}

// The direct kernel's blocks read x more slowly than the Hopper kernels', which is made up for by their extra launches
// unless the matrix has many rows.
bool prefers_direct(const Device& gpu, const Product& product) {
  const bool is_tall = strips_of(product) > kOneBlockStrips * gpu.sm_count;
  return product.tokens <= (is_tall ? HopperArgs::kSmallTile / 2 : HopperArgs::kSmallTile);
}

}  // namespace

int most_direct_tokens(const QType& qtype, int element_bytes) {
  // Every tile reads and decodes the weights again.
  const int tiles = qtype.block_elements == 1 ? 1 : 3;
  return tiles * DirectArgs::max_tile_tokens(element_bytes);
}

DirectArgs plan_direct(const Device& gpu, const Product& product, const QType& qtype, int max_warps, bool can_split) {
  DirectArgs args{.product = product};
  plan_tiles(args);
  const int64_t strips_per_sm = ceil_div(strips_of(product) * args.tiles, gpu.sm_count);
  // Tiles make whole blocks each, which fill one wave badly if they are large.
  const int most_strips = args.tiles == 1 ? kOneBlockStrips : kOneBlockStrips / 2;
  const bool is_one_wave = strips_per_sm <= most_strips && plan_one_wave(gpu, args, qtype, max_warps, can_split);
  if (!is_one_wave) plan_many_waves(args, strips_per_sm);
  args.teams =
      std::max(std::min({args.teams, DirectArgs::kMaxTeams, max_warps / args.strips, chunks_of_split(args)}), 1);
  plan_shared_memory(gpu, args, qtype, max_warps);
  plan_prefetches(gpu, args, qtype, is_one_wave);
  return args;
}

std::optional<HopperArgs> plan_hopper(const Device& gpu, const Product& product, const QType& qtype, int max_warps,
                                      int max_wide_warps) {
  if (product.ids.data || product.inputs == 0 || product.tokens > kMostHopperTokens ||
      !suits_hopper(size_of(product.dtype), product.outputs) || prefers_direct(gpu, product)) {
    return std::nullopt;
  }
  HopperArgs args{.product = product, .strips = kWarpgroupStrips, .piece_stages = 2};
  args.tile_tokens = product.tokens <= HopperArgs::kSmallTile    ? HopperArgs::kSmallTile
                     : product.tokens <= HopperArgs::kMediumTile ? HopperArgs::kMediumTile
                                                                 : HopperArgs::kWideTile;
  args.tiles = ceil_div(product.tokens, args.tile_tokens);
  int shared_limit = gpu.shared_memory_per_block;
  if (args.tile_tokens == HopperArgs::kSmallTile) {
    plan_narrow_tile(gpu, args, max_warps);
  } else if (args.tile_tokens == HopperArgs::kMediumTile) {
    // Partial sums and x take more room here. So there are fewer splits, and two blocks share an SM.
    constexpr int kDriverBytesPerBlock = 1024;
    plan_narrow_tile(gpu, args, kBusyWarps);
    if (strips_of(product) > kBusyWarps * gpu.sm_count) args.strips = kBusyWarps;
    shared_limit = gpu.shared_memory_per_sm / 2 - kDriverBytesPerBlock;
  } else {
    plan_wide_tile(gpu, args, qtype, max_wide_warps);
  }
  args.piece_stages = HopperArgs::kMaxPieceStages;
  while (args.piece_stages > 2 && hopper_shared_bytes(args, qtype) > shared_limit) --args.piece_stages;
  args.shared_bytes = hopper_shared_bytes(args, qtype);

  if (pieces_bytes(args) + partial_sums_bytes(args) > kMaxScratchBytes) return std::nullopt;
  return args;
}

size_t pieces_bytes(const HopperArgs& args) {
  return sizeof(uint16_t) * args.tiles * args.tile_tokens * chunks_of(args.product) * kChunkElements;
}

size_t partial_sums_bytes(const HopperArgs& args) {
  return args.splits > 1 ? sizeof(float) * args.splits * args.product.tokens * args.product.outputs : 0;
}

}  // namespace kernel_grid::gguf
