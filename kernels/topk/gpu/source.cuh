// A source is where a block reads its elements from: its registers, its stash, or the row itself.
#pragma once

#include <concepts>

namespace kernel_grid::topk::gpu {

// for_each(visit) calls visit(vector) for this thread's share. The shares of a block's threads cover the source once.
template <class S>
concept Source = requires(const S& source, void (*visit)(uint4)) { source.for_each(visit); };

// A source whose vectors any thread can read. They are numbered in column order.
template <class S>
concept NumberedSource = Source<S> && requires(const S& source, int number) {
  { source.size() } -> std::same_as<int>;
  { source.load(number) } -> std::same_as<uint4>;
};

}  // namespace kernel_grid::topk::gpu
