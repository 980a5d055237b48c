// Element types of tensors.
#pragma once

#include <cstdint>

namespace kernel_grid {

enum class DType : uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat8E4M3,
  kFloat8E5M2,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kOther,  // anything else: no operator accepts it
};

struct DTypeInfo {
  const char* name;  // the attribute of both `torch` and `paddle`
  int bytes;
};

inline constexpr DTypeInfo kDTypes[] = {
    {"bool", 1},    {"uint8", 1},         {"int8", 1},          {"int16", 2},   {"int32", 4},
    {"int64", 8},   {"float8_e4m3fn", 1}, {"float8_e5m2", 1},   {"float16", 2}, {"bfloat16", 2},
    {"float32", 4}, {"float64", 8},       {"another dtype", 1},
};
inline constexpr int kDTypeCount = static_cast<int>(DType::kOther);
static_assert(sizeof(kDTypes) / sizeof(DTypeInfo) == kDTypeCount + 1, "every DType needs a row in kDTypes");

constexpr int size_of(DType dtype) { return kDTypes[static_cast<int>(dtype)].bytes; }

constexpr const char* to_string(DType dtype) { return kDTypes[static_cast<int>(dtype)].name; }

}  // namespace kernel_grid
