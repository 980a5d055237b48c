"""The shapes and group sizes that are timed."""

import torch

# Experts, tokens, input width, output width.
SHAPES = [(8, 16384, 4096, 14336), (64, 32768, 2048, 1408), (256, 32768, 7168, 4096)]
DISTRIBUTIONS = ["equal", "random", "zipf"]


def group_sizes(distribution: str, experts: int, tokens: int) -> torch.Tensor:
    """Equal shares, or an expert drawn for each token: uniformly, or with odds 1/rank in a shuffled order."""
    if distribution == "equal":
        return torch.full((experts,), tokens // experts)
    generator = torch.Generator().manual_seed(0)
    odds = torch.ones(experts) if distribution == "random" else 1 / (1 + torch.randperm(experts, generator=generator))
    return torch.multinomial(odds, tokens, replacement=True, generator=generator).bincount(minlength=experts)
