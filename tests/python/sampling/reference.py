"""The sampler's contract in float64, with its tolerances, and rows and settings to hold against it."""

import torch

BOUND_TOLERANCE = 1e-4
SCORE_TOLERANCE = 1e-3
WORD = 0xFFFFFFFF


def murmur3(*words):
    """MurmurHash3_x86_32 with hash seed 0, of int64 tensors that each hold 32-bit words."""

    def rotate(word, bits):
        return (word << bits | word >> (32 - bits)) & WORD

    state = 0
    for word in words:
        mixed = rotate(word * 0xCC9E2D51 & WORD, 15) * 0x1B873593 & WORD
        state = (rotate(state ^ mixed, 13) * 5 + 0xE6546B64) & WORD
    state = state ^ 4 * len(words)
    state = (state ^ state >> 16) * 0x85EBCA6B & WORD
    state = (state ^ state >> 13) * 0xC2B2AE35 & WORD
    return state ^ state >> 16


class Reference:
    """For each row of a matrix, the order, and the shortest and the longest kept prefix that the contract allows."""

    def __init__(self, logits, *, temperature=1.0, top_k=0, top_p=1.0, min_p=0.0, joint=False):
        self.logits = logits
        x, width = logits.double(), logits.shape[1]
        self.valid = ~x.isnan().any(1) & (x > -torch.inf).any(1)
        ranked, self.order = (x + 0.0).where(self.valid[:, None], 0).sort(descending=True, stable=True)
        self.place = self.order.argsort()

        temperature = self.column(temperature, torch.float32).nan_to_num(1)
        greedy = (temperature < 1e-5) | (ranked[:, :1] == torch.inf)
        self.scaled = ((ranked - ranked[:, :1]) / temperature.double()).where(~greedy, 0)
        top_p = self.column(top_p, torch.float32).nan_to_num(1).clamp(0, 1).double()
        min_p = self.column(min_p, torch.float32).nan_to_num(0).clamp(0, 1).double()
        top_k = self.column(top_k, torch.int64)
        weights = self.scaled.exp()
        before = weights.cumsum(1) - weights
        places = torch.arange(width, device=x.device)

        def length(slack):
            kept = (ranked > -torch.inf) & (weights >= min_p * (1 - slack)) & ((places < top_k) | (top_k <= 0))
            total = (weights if joint else weights * kept).sum(1, keepdim=True)
            kept &= (before < (top_p + slack) * total) | (top_p == 1)
            return (kept & ~greedy).sum(1).clamp(min=1)

        self.shortest, self.longest = length(-BOUND_TOLERANCE), length(BOUND_TOLERANCE)

    def column(self, value, dtype):
        return torch.as_tensor(value, dtype=dtype, device=self.logits.device).expand(len(self.logits))[:, None]

    def expect(self, holds, message):
        assert holds.all(), f"{message} in rows {(~holds).nonzero().flatten().tolist()[:8]}"

    def check_filtered(self, filtered):
        bits = {2: torch.int16, 4: torch.int32}[filtered.element_size()]
        count = (filtered > -torch.inf).sum(1)
        self.expect(~self.valid | ((count >= self.shortest) & (count <= self.longest)), "a wrong number is kept")
        dropped = (self.place >= count[:, None]) & self.valid[:, None]
        expected = self.logits.view(bits).where(~dropped, torch.full_like(filtered, -torch.inf).view(bits))
        self.expect((filtered.view(bits) == expected).all(1), "the kept tokens are not a prefix with their own bits")

    def check_tokens(self, tokens, seed, position=0):
        if isinstance(seed, int):
            seed = seed + torch.arange(len(tokens), device=tokens.device)
        seed, position = self.column(seed, torch.int64), self.column(position, torch.int64)
        u = (murmur3(seed & WORD, seed >> 32 & WORD, position & WORD, self.order).double() + 0.5) / 2**32
        scores = self.scaled - (-(-u).log1p()).log()
        self.expect((tokens == -1) == ~self.valid, "-1 does not mark exactly the bad rows")
        place = self.place.gather(1, tokens.clamp(min=0)[:, None])
        self.expect(~self.valid | (place[:, 0] < self.longest), "a dropped token is drawn")
        # Whatever end the sampler chose, it kept the shortest prefix, and everything before its token.
        best = scores.cummax(1).values.gather(1, place.maximum(self.shortest[:, None] - 1))
        self.expect(
            ~self.valid | (scores.gather(1, place) >= best - SCORE_TOLERANCE)[:, 0], "another token scores more"
        )

    def check_logprobs(self, result, count):
        x = self.logits.double()
        shifted = x - x.amax(1, keepdim=True)
        logprobs = shifted - shifted.exp().sum(1, keepdim=True).log()
        top_tokens = self.order[:, :count].where(self.valid[:, None], -1)
        assert result.top_tokens.shape == top_tokens.shape
        self.expect((result.top_tokens == top_tokens).all(1), "the top tokens are wrong")
        for got, tokens in ((result.logprob[:, None], result.tokens[:, None]), (result.top_logprobs, top_tokens)):
            expected = logprobs.gather(1, tokens.clamp(min=0)).float()
            torch.testing.assert_close(got, expected, rtol=1e-5, atol=1e-5, equal_nan=True)
