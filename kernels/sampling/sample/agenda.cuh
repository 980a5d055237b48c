// Decides which pass over a row comes next, when the quick routes have left something open. The questions come in a
// fixed order: the top tokens, one shortlist at a time, then the end of top-k, and then that of top-p. A draw seldom
// needs the exact end, since it is enough to know that the winner lies before it.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/search.cuh"
#include "kernels/sampling/sample/settings.h"

namespace kernel_grid::sampling {

// What a team knows of its row's result so far.
struct Outcome {
  Key end;          // No key from here on is kept.
  Key winner;       // It is the best of all keys that may be kept, or kNoKey. A search may yet drop it.
  bool is_settled;  // Whether top-k and top-p need no further search.
};

enum class Question { kTopTokens, kEndOfTopK, kEndOfTopP, kNone };

enum class Step {
  kNarrow,  // It narrows the search to one bin of a histogram.
  kList,    // It lists the keys that are left in the search, and finds the exact end among them.
  kWeigh,   // It weighs the keys before the winner, to see whether top-p keeps it.
  kDraw,    // It finds the best key below the search's end.
  kDone,
};

// What stays the same while a row's questions are answered.
struct Request {
  const Settings& settings;
  const Goal& top_p_goal;
  uint32_t width;
  uint32_t top_count;
  Key end_of_all;
  bool draws;
};

// It lies in shared memory. Only one thread of each block changes it, between two barriers.
struct Agenda {
  Outcome outcome;
  Search search;
  Key unlisted;     // The top tokens below this key have been written,
  uint32_t listed;  // and they are this many.
  Question question;
  Step step;
  bool rejects;  // Whether top-p is applied by weighing each winner, and not by a search for its end.

  __device__ __forceinline__ void start(const Outcome& so_far, uint32_t listed_so_far) {
    outcome = so_far;
    search = {so_far.end, so_far.end};
    unlisted = 0;
    listed = listed_so_far;
    question = Question::kTopTokens;
    rejects = false;
  }

  // The number of top tokens that the next shortlist is to yield.
  __device__ __forceinline__ uint32_t next_top_count(uint32_t top_count) const {
    return min(top_count - listed, Search::kCrowd);
  }

  __device__ __forceinline__ void choose_step(const Request& request) {
    const bool is_new = search.is_over();
    if (is_new && !rejects) ask_next(request);
    if (rejects) {
      step = search.is_over() ? Step::kDone : outcome.winner < search.end ? Step::kWeigh : Step::kDraw;
      return;
    }
    const bool is_last = question != Question::kTopTokens && question_after(request) == Question::kNone;
    const bool is_answered = question == Question::kNone;
    // A draw before the first step of a search would mostly be wasted. After it, the winner is nearly always kept.
    const bool may_draw = request.draws && is_last && (is_answered || !is_new);
    if (may_draw && outcome.winner >= search.end) {
      step = Step::kDraw;
    } else if (is_answered || (may_draw && outcome.winner < search.begin)) {
      step = Step::kDone;
    } else {
      step = search.is_crowded ? Step::kNarrow : Step::kList;
    }
  }

 private:
  __device__ __forceinline__ Question question_after(const Request& request) const {
    if (listed < request.top_count) return Question::kTopTokens;
    if (outcome.is_settled) return Question::kNone;
    if (question < Question::kEndOfTopK && request.settings.top_k > 0) return Question::kEndOfTopK;
    return question < Question::kEndOfTopP && request.settings.has_top_p() ? Question::kEndOfTopP : Question::kNone;
  }

  __device__ __forceinline__ void ask_next(const Request& request) {
    if (question != Question::kTopTokens) outcome.end = search.end;
    question = question_after(request);
    const Settings& settings = request.settings;
    const bool is_crowded = request.width > Search::kCrowd;
    switch (question) {
      case Question::kTopTokens:
        search = {unlisted, request.end_of_all, next_top_count(request.top_count), is_crowded};
        break;
      case Question::kEndOfTopK:
        search = {0, outcome.end, settings.top_k, is_crowded};
        break;
      case Question::kEndOfTopP:
        search = {0, outcome.end, request.top_p_goal.amount, is_crowded};
        break;
      case Question::kNone:
        search = {outcome.end, outcome.end};
    }
    rejects = question == Question::kEndOfTopP && request.draws && settings.weighs_whole_row() &&
              settings.top_p >= kLeastTopPToReject;
  }
};

}  // namespace kernel_grid::sampling
