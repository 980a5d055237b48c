// Which GPUs can run the code of one compiled architecture, and how well it suits them.
#pragma once

namespace kernel_grid {

// The suffix of an architecture: sm_90, sm_100f, sm_90a.
enum class Target { kPlain, kFamily, kExact };

struct Arch {
  int capability;  // 10 * major + minor
  Target target;

  friend constexpr bool operator==(const Arch&, const Arch&) = default;
};

// How a GPU would run some code, from worst to best.
enum class Fit { kNone, kPtx, kPlain, kFamily, kExact };

constexpr Fit fit(Arch arch, bool has_ptx, int capability) {
  if (arch.target == Target::kExact) return capability == arch.capability ? Fit::kExact : Fit::kNone;
  if (capability < arch.capability) return Fit::kNone;
  const bool same_major = capability / 10 == arch.capability / 10;
  // Not even the PTX of a family target runs outside its family.
  if (arch.target == Target::kFamily) return same_major ? Fit::kFamily : Fit::kNone;
  if (same_major) return Fit::kPlain;
  return has_ptx ? Fit::kPtx : Fit::kNone;
}

}  // namespace kernel_grid
