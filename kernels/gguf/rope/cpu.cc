#include "kernels/gguf/rope/cpu.h"

#include <vector>

#include "kernels/gguf/cpu/floats.h"
#include "kernels/gguf/cpu/pieces.h"

namespace kernel_grid::gguf {

void rope_on_cpu(const rope::Args& args, DType dtype, int threads) {
  const int pairs = args.pairs, step = args.interleaved ? 2 : 1, distance = args.interleaved ? 1 : pairs;
  const auto task = [&](int64_t begin, int64_t end) {
    std::vector<float> cosines(pairs), sines(pairs), values(2 * pairs);
    for (int64_t token = begin; token < end; ++token) {
      const int64_t batch = token / args.length, l = token % args.length;
      for (int i = 0; i < pairs; ++i) {
        const double angle = args.angle(token, l, i);
        cosines[i] = std::cos(angle);
        sines[i] = std::sin(angle);
      }
      for (int head = 0; head < args.heads; ++head) {
        const rope::Strides& strides = args.output_strides;
        const int64_t place = batch * strides.batch + l * strides.position + head * strides.head;
        void* const elements = static_cast<char*>(args.output) + place * size_of(dtype);
        convert_floats(elements, dtype, 2 * pairs, values.data(), DType::kFloat32);
        for (int i = 0; i < pairs; ++i) {
          const float p = values[i * step], q = values[i * step + distance];
          values[i * step] = p * cosines[i] - q * sines[i];
          values[i * step + distance] = p * sines[i] + q * cosines[i];
        }
        convert_floats(values.data(), DType::kFloat32, 2 * pairs, elements, dtype);
      }
    }
  };
  parallel_for(args.batch * args.length, kElementsPerTask / (2 * args.heads * pairs), task, threads);
}

}  // namespace kernel_grid::gguf
