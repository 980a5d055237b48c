#include "kernels/gguf/qtype.h"

#include <string>
#include <vector>

#include "kernels/gguf/cpu/encode.h"
#include "kernels/gguf/cpu/floats.h"
#include "kernels/gguf/cpu/pieces.h"
#include "kernels/runtime/host/errors.h"
#include "kernels/shared/gguf_formats/all.h"

namespace kernel_grid::gguf {
namespace {

template <class Format>
__attribute__((flatten)) void unpack(const uint8_t* __restrict block, int count, Octet* __restrict octet) {
  for (; count > 0; count -= Format::block_elements, block += Format::block_bytes) {
    // Unrolled, every offset and shift is a constant, and octets share the work on their scales.
#pragma GCC unroll 32
    for (int g = 0; g < Format::block_elements / kOctetElements; ++g) {
      *octet++ = Format::decode(typename Format::Bytes{block}, g);
    }
  }
}

template <class Format>
void decode_piece(const uint8_t* blocks, int count, void* out, DType out_dtype) {
  if constexpr (Format::is_plain) {
    convert_floats(blocks, Format::dtype, count, out, out_dtype);
  } else {
    Octet octets[kPieceElements / kOctetElements];
    unpack<Format>(blocks, count, octets);
    expand_octets(octets, count / kOctetElements, Format::zero_code, out, out_dtype);
  }
}

template <class Format>
void encode_piece(const float* values, int count, uint8_t* block) {
  for (int i = 0; i < count; i += Format::block_elements, block += Format::block_bytes) {
    encode(Format{}, values + i, block);
  }
}

template <class Format>
QType describe(Format format, const char* name) {
  static_assert(kPieceElements % Format::block_elements == 0, "a piece must not end inside a block");
  QType qtype{Format::id, name, Format::block_elements, Format::block_bytes, decode_piece<Format>, nullptr};
  if constexpr (requires { encode(format, nullptr, nullptr); }) qtype.encode_piece = encode_piece<Format>;
  return qtype;
}

const std::vector<QType>& qtypes() {
  static const std::vector<QType> table = [] {
    std::vector<QType> all;
    for_each_format([&](auto format, const char* name) { all.push_back(describe(format, name)); });
    return all;
  }();
  return table;
}

const QType& find(int64_t id, bool to_encode) {
  const auto allowed = [&](const QType& qtype) { return !to_encode || qtype.encode_piece; };
  for (const QType& qtype : qtypes()) {
    if (qtype.id == id && allowed(qtype)) return qtype;
  }
  std::string choices, given = concat(id);
  for (const QType& qtype : qtypes()) {
    const std::string label = concat(qtype.name, " (", qtype.id, ")");
    if (allowed(qtype)) choices += (choices.empty() ? "" : ", ") + label;
    if (qtype.id == id) given = label;
  }
  fail<ValueError>("qtype must be a type that can be ", to_encode ? "quantized" : "decoded", ", got ", given,
                   "; these are ", choices);
}

}  // namespace

const QType& find_qtype(int64_t id) { return find(id, false); }

const QType& find_encodable_qtype(int64_t id) { return find(id, true); }

}  // namespace kernel_grid::gguf
