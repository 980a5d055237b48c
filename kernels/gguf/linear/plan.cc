// The numbers here were measured on an H100. For other GPUs the same rules are applied to their SMs and shared memory.
#include "kernels/gguf/linear/plan.h"

#include <algorithm>

namespace kernel_grid::gguf {
namespace {

// A third stage gains nothing: the warps of an SM already have enough bytes on their way.
constexpr int kStages = 2;

// Up to this many strips on each SM, one block for each SM does best.
constexpr int kOneBlockStrips = 8;

// Two warps for each of an SM's schedulers, which is the least that hides their waits.
constexpr int kBusyWarps = 8;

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

int direct_shared_bytes(const DirectArgs& args, const QType& qtype) {
  const int x_bytes = args.tile_tokens * DirectArgs::token_pitch(size_of(args.product.dtype));
  const int rings = args.stages * args.teams * (args.strips * layout_of(qtype).strip_bytes() + x_bytes);
  const int sums = args.tile_tokens * args.teams * args.strips * kStripRows * sizeof(float);
  return std::max(qtype.codebook_bytes + rings, sums);
}

int hopper_shared_bytes(const HopperArgs& args, const QType& qtype) {
  return qtype.codebook_bytes + args.piece_stages * args.tile_tokens * HopperArgs::kPieceElements * sizeof(uint16_t) +
         args.strips * args.stages * layout_of(qtype).strip_bytes() + HopperArgs::kBarrierBytes;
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

// The direct kernel reads all of x in every block, which the Hopper kernels' extra launches beat only on large
// matrices.
bool prefers_direct(const Device& gpu, const Product& product) {
  constexpr int kLongRow = 8192;
  const bool is_large = product.inputs >= kLongRow || strips_of(product) > kOneBlockStrips * gpu.sm_count;
  return product.tokens <= (is_large ? HopperArgs::kSmallTile / 2 : HopperArgs::kSmallTile);
}

}  // namespace

int most_direct_tokens(const QType& qtype, int element_bytes) {
  // Every tile reads and decodes the weights again.
  const int tiles = qtype.block_elements == 1 ? 1 : 3;
  return tiles * DirectArgs::max_tile_tokens(element_bytes);
}

DirectArgs plan_direct(const Device& gpu, const Product& product, const QType& qtype, int max_warps) {
  DirectArgs args{.product = product, .stages = kStages};
  plan_tiles(args);
  const int chunks = chunks_of(product);
  const int64_t strips_per_sm = ceil_div(strips_of(product) * args.tiles, gpu.sm_count);
  if (strips_per_sm <= kOneBlockStrips) {
    // Beyond what keeps the SM busy, a team is worth its start only if it gets several chunks.
    constexpr int kChunksPerTeam = 4;
    args.strips = strips_per_sm;
    args.teams = std::max(ceil_div(kBusyWarps, args.strips), chunks / kChunksPerTeam);
    // About this much arrives while one kernel ends and the next one starts. More would delay the first chunks.
    if (!product.ids.data) args.prefetch_bytes = qtype.bytes_of(std::min(kStages * kChunkElements, product.inputs));
  } else {
    // Small blocks wait less for each other, but the more tokens there are, the more strips should share them.
    args.strips = args.tile_tokens <= 4 ? 2 : args.tile_tokens <= 16 ? 4 : 8;
    args.teams = args.tile_tokens <= 8 ? 2 : 1;
  }
  args.strips = std::min<int64_t>(args.strips, strips_of(product));
  args.teams = std::max(std::min({args.teams, DirectArgs::kMaxTeams, max_warps / args.strips, chunks}), 1);
  while (direct_shared_bytes(args, qtype) > gpu.shared_memory_per_block && args.teams * args.strips > 1) {
    --(args.teams > 1 ? args.teams : args.strips);
  }
  args.shared_bytes = direct_shared_bytes(args, qtype);
  return args;
}

std::optional<HopperArgs> plan_hopper(const Device& gpu, const Product& product, const QType& qtype, int max_warps,
                                      int max_wide_warps) {
  if (product.ids.data || product.inputs == 0 || product.tokens > kMostHopperTokens ||
      !suits_hopper(size_of(product.dtype), product.outputs) || prefers_direct(gpu, product)) {
    return std::nullopt;
  }
  HopperArgs args{.product = product, .strips = kWarpgroupStrips, .stages = kStages, .piece_stages = 2};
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
