// The GPUs of this machine. No CUDA header is needed to use this, and in a build without CUDA every call that needs
// a GPU throws a RuntimeError that says so.
#pragma once

#include "kernels/runtime/grid/table.h"
#include "kernels/runtime/host/device.h"
#include "kernels/runtime/host/device_guard.h"

namespace kernel_grid {

bool built_with_cuda();

// Zero when there is no driver or no GPU. Throws when the driver is too old.
int device_count();

// Asks the driver once per ordinal. The reference stays valid.
const Device& get_device(int ordinal);

// Throws a RuntimeError unless `status`, a cudaError_t, is success. `action` completes "CUDA error while ...".
void check_cuda(int status, const char* action);

// The part of a GPU that a stream runs on: all of it, or a green context's share. The GPU must be current.
// The reference stays valid.
const Device& get_device(int ordinal, Stream stream);

// Halves the max_cluster_size that get_device reports for that part from now on.
void shrink_clusters(int ordinal, Stream stream);

bool is_cluster_refusal(int status);

}  // namespace kernel_grid
