// Makes a GPU current for this thread, until the end of a scope.
#pragma once

namespace kernel_grid {

// What the guard needs of CUDA. A test supplies its own.
struct ContextCalls {
  void* (*current)();        // null if the thread has no context yet
  int (*current_ordinal)();  // of that context's GPU
  void (*enter)(int ordinal);
  void (*restore)(void* context);
};

const ContextCalls& context_calls();

// It restores the thread's context, not its device number. A thread without a context reports GPU 0, and cudaSetDevice
// would make one there, which takes about 500 MB. It would also leave a green context for the whole GPU's.
class DeviceGuard {
 public:
  explicit DeviceGuard(int ordinal, const ContextCalls& calls = context_calls())
      : calls_(calls), previous_(calls.current()), restores_(!previous_ || calls.current_ordinal() != ordinal) {
    if (restores_) calls.enter(ordinal);
    // Such a thread was already on GPU 0 in every library's eyes, and cuBLAS warns if it then finds no context.
    if (!previous_ && ordinal == 0) restores_ = false;
  }
  ~DeviceGuard() {
    if (restores_) calls_.restore(previous_);
  }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

 private:
  const ContextCalls& calls_;
  void* previous_;
  bool restores_;
};

}  // namespace kernel_grid
