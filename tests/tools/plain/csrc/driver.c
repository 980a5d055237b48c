#if KERNEL_GRID_CUDA
#include <cuda.h>

int plain_start_driver(void) { return cuInit(0); }
#endif

int not_exported(void) { return 0; }
