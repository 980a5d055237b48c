"""Inputs that broke other libraries. Those that need streams or graphs are in test_streams.py."""

import math

import torch

from tests.python.deep_select.oracle import ORDERS, Call, Rows, check_everywhere
from tests.support.gpu import on_both_devices

pytestmark = on_both_devices


def check_orders(input, k, end=None, **options):
    rows = Rows(input, end=end)
    check_everywhere([Call(rows, k, **order, **options) for order in ORDERS.values()], repeat=True)


def scattered(count, width, live, background, device):
    """Rows of ``background`` with ``live`` positive values at random places."""
    places = torch.rand(count, width, device=device).argsort()[:, :live]
    rows = torch.full((count, width), background, device=device)
    return rows.scatter(-1, places, torch.rand(count, live, device=device) + 0.1)


def test_all_minus_infinity_stays_inside_the_window(device):
    input = torch.full((4, 16_896), -math.inf, dtype=torch.bfloat16, device=device)
    check_orders(input, 512, end=torch.full((4,), 16_385, dtype=torch.int32, device=device))


def test_values_that_share_a_histogram_bin(device):
    check_orders(torch.empty(33, 16_385, device=device).uniform_(1.0, 1.245), 2048)
    check_orders(1 + 1e-3 * torch.randn(33, 16_385, device=device), 2048)


def test_few_positives_among_zeros(device):
    for dtype in (torch.float32, torch.bfloat16):
        check_orders(scattered(4, 8320, 100, 0.0, device).to(dtype), 2048)


def test_minus_infinity_beats_padding(device):
    for dtype in (torch.float32, torch.bfloat16):
        check_orders(scattered(4, 51, 3, -math.inf, device).to(dtype), 16)
        check_orders(scattered(256, 2045, 600, -math.inf, device).to(dtype), 1024)


def test_mostly_nan_gives_the_marker_and_fills(device):
    for dtype in (torch.float32, torch.bfloat16):
        check_orders(scattered(8, 4096, 410, math.nan, device).to(dtype), 512, abort_when_nan_found=False)


def test_negative_and_zero_end(device):
    end = torch.tensor([16_384] * 6 + [-1, 0], dtype=torch.int32, device=device)
    for dtype in (torch.float32, torch.bfloat16):
        check_orders(torch.randn(8, 16_384, device=device).to(dtype), 2048, end=end)


def test_odd_vocabulary(device):
    for dtype in (torch.float32, torch.bfloat16):
        check_orders(torch.randn(3, 50_257, device=device).to(dtype), 50)
