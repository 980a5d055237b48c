// The first name of kernels/runtime/grid/table.h, which existing modules include.
#pragma once

#include "kernels/runtime/grid/table.h"
