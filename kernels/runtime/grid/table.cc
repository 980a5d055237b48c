#include "kernels/runtime/grid/table.h"

namespace kernel_grid {
namespace {

std::string dotted(int major, int minor) { return std::to_string(major) + "." + std::to_string(minor); }

std::string cuda_version(int version) { return "CUDA " + dotted(version / 1000, version % 1000 / 10); }

}  // namespace

std::string arch_name(Arch arch, bool has_ptx) {
  std::string name = dotted(arch.capability / 10, arch.capability % 10);
  if (arch.target != Target::kPlain) name += arch.target == Target::kExact ? 'a' : 'f';
  return has_ptx ? name + "+PTX" : name;
}

std::string unsupported_gpu_message(std::string_view what, int capability, const std::vector<std::string>& built) {
  std::string list;
  for (const std::string& name : built) list += name + ",";
  const std::string found = arch_name({capability, Target::kPlain}, false);
  // From Hopper on, the exact target holds every row that the plain one does, and more.
  const std::string wanted = arch_name({capability, capability >= 90 ? Target::kExact : Target::kPlain}, false);
  return std::string(what) + " has no kernel for this GPU (compute capability " + found + "). It was built for " +
         (built.empty() ? "no GPU" : list.substr(0, list.size() - 1)) + "; rebuild with --//:cuda_archs=" + list +
         wanted;
}

std::string unsupported_driver_message(std::string_view what, int driver_version, int runtime_version) {
  const std::string found =
      driver_version == 0 ? "no NVIDIA driver was found" : "the driver supports " + cuda_version(driver_version);
  return std::string(what) + " was built with " + cuda_version(runtime_version) + ", but " + found +
         ". Install a driver for that version or a later one; --config=cpu builds a wheel that needs none";
}

}  // namespace kernel_grid
