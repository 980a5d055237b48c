// The first name of kernels/runtime/grid/arch.h, which existing modules include.
#pragma once

#include "kernels/runtime/grid/arch.h"
