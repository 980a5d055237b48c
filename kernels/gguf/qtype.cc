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

template <Format F>
__attribute__((flatten)) void unpack(const uint8_t* __restrict block, int count, Octet* __restrict octet) {
  for (; count > 0; count -= F::block_elements, block += F::block_bytes) {
    // Unrolled, every offset and shift is a constant, and octets share the work on their scales.
#pragma GCC unroll 32
    for (int g = 0; g < F::block_elements / kOctetElements; ++g) {
      *octet++ = F::decode(typename F::Bytes{block}, g);
    }
  }
}

template <Format F>
void decode_piece(const uint8_t* blocks, int count, void* out, DType out_dtype) {
  if constexpr (F::is_plain) {
    convert_floats(blocks, F::dtype, count, out, out_dtype);
  } else {
    Octet octets[kPieceElements / kOctetElements];
    unpack<F>(blocks, count, octets);
    expand_octets(octets, count / kOctetElements, F::zero_code, out, out_dtype);
  }
}

template <Format F>
void encode_piece(const float* values, int count, uint8_t* block) {
  for (int i = 0; i < count; i += F::block_elements, block += F::block_bytes) {
    encode(F{}, values + i, block);
  }
}

template <Format F>
QType describe(F format, const char* name) {
  static_assert(kPieceElements % F::block_elements == 0, "a piece must not end inside a block");
  QType qtype{.id = F::id,
              .name = name,
              .block_elements = F::block_elements,
              .block_bytes = F::block_bytes,
              .codebook_bytes = F::Codebook::size * sizeof(typename F::Codebook::Entry),
              .decode_piece = decode_piece<F>};
  if constexpr (requires { encode(format, nullptr, nullptr); }) qtype.encode_piece = encode_piece<F>;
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

std::span<const QType> all_qtypes() { return qtypes(); }

const QType& find_qtype(int64_t id) { return find(id, false); }

const QType& find_encodable_qtype(int64_t id) { return find(id, true); }

}  // namespace kernel_grid::gguf
