"""The Fourier features and the first product of a training step, at half the arithmetic.

The points are evenly spaced, so each lane is its centre c plus and minus the same offsets δ, and
    sin ω(c ± δ)·Ws + cos ω(c ± δ)·Wc = cos ωδ·P ± sin ωδ·Q,
    with P = sin ωc·Ws + cos ωc·Wc and Q = cos ωc·Ws − sin ωc·Wc.
So one table of the features of δ serves every lane, and two half-width products serve two points. Below the
centre this gives −u' for u', which neither u'' nor the loss can tell.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor

from edgebench_agent.workloads.pinn.layout import Layout
from edgebench_agent.workloads.pinn.problem import FREQUENCIES, WIDTH, Weights
from edgebench_agent.workloads.pinn.tape import Tape


class FirstLayer:
    """Wherever a dimension has two halves, the sine's comes first, as in the features."""

    def __init__(self, tape: Tape, weights: Weights, layout: Layout) -> None:
        self._tape, self._weights, self._layout = tape, weights, layout
        like, half = weights.frequencies, layout.lane_points // 2
        new, all_lanes = like.new_empty, layout.blocks * layout.lanes
        self._omega = new(FREQUENCIES, 1)
        tape.add(torch.mul, like[:, None], like.new_tensor(2 * math.pi), out=self._omega)
        # [half, (features, then ω·∂/∂ω of them), frequency, stream, offset]
        self._table = new(2, 2, FREQUENCIES, 3, half)
        self._record_table(layout.positions(torch.arange(half) + 0.5, like))

        centres = layout.positions(layout.point_numbers().double().mean(2).view(all_lanes, 1, 1), like)
        self._phases, self._sin, self._cos = new(3, all_lanes, FREQUENCIES, 1)
        tape.add(torch.mul, centres, self._omega, out=self._phases)
        tape.add(torch.sin, self._phases, out=self._sin)
        tape.add(torch.cos, self._phases, out=self._cos)
        # Q and P of each lane, and their gradients through both parts of the table.
        self._turned, self._shares = new(2, all_lanes, FREQUENCIES, WIDTH), new(2, all_lanes, WIDTH, WIDTH)
        self._turn(self._turned, weights.hidden[0].view(2, FREQUENCIES, WIDTH), direction=1)

    def forward(self, block: int, z: Tensor, scratch: Tensor) -> None:
        odd, even = parts = self._as_parts(scratch)
        for half, part in enumerate(parts):
            features = self._table[half, 0].flatten(1).t()
            self._tape.product(part.flatten(1, 2), features, self._lanes_of(block, self._turned[half]))
        upper, lower = z.chunk(2, dim=2)
        self._tape.add(torch.add, even, odd, out=upper)
        self._tape.add(torch.sub, even, odd, out=lower)

    def backward(self, block: int, gradient: Tensor, scratch: Tensor) -> None:
        odd, even = parts = self._as_parts(scratch)
        upper, lower = gradient.chunk(2, dim=2)
        self._tape.add(torch.add, upper, lower, out=even)
        self._tape.add(torch.sub, upper, lower, out=odd)
        for half, part in enumerate(parts):
            table = self._table[half].view(WIDTH, -1)
            self._tape.product(self._lanes_of(block, self._shares[half]), table, part.flatten(1, 2))

    def gather(self, gradient: Weights) -> None:
        add, scratch = self._tape.add, torch.empty_like(self._turned)
        of_turned, through_table = self._shares.chunk(2, dim=2)
        self._turn(scratch, of_turned, direction=-1)
        add(torch.sum, scratch, 1, out=gradient.hidden[0].view(2, FREQUENCIES, WIDTH))
        # ω also turns the weights: ∂P/∂(ωc) = Q, and ∂Q/∂(ωc) = −P.
        add(torch.addcmul, through_table[0], of_turned[1], self._phases, out=scratch[0])
        add(torch.addcmul, through_table[1], of_turned[0], self._phases, value=-1, out=scratch[1])
        add(scratch.mul_, self._turned)
        add(torch.sum, scratch, (0, 1, 3), out=gradient.frequencies)
        add(gradient.frequencies.div_, self._weights.frequencies)

    def _record_table(self, offsets: Tensor) -> None:
        add, omega = self._tape.add, self._omega
        (h0, h1, h2), (d0, d1, d2) = (part.unbind(2) for part in self._table.unbind(1))
        signed_omega, minus_omega_squared = omega.new_empty(2, FREQUENCIES, 1), torch.empty_like(omega)
        add(torch.mul, omega, omega.new_tensor([1, -1]).view(2, 1, 1), out=signed_omega)
        add(torch.mul, *signed_omega, out=minus_omega_squared)
        # Sines and cosines are only fast into contiguous memory.
        sines, cosines = waves = omega.new_empty(2, FREQUENCIES, len(offsets))
        add(torch.mul, omega, offsets, out=cosines)
        add(torch.sin, cosines, out=sines)
        add(cosines.cos_)
        add(h0.copy_, waves)
        add(torch.mul, cosines, signed_omega[0], out=h1[0])
        add(torch.mul, sines, signed_omega[1], out=h1[1])
        add(torch.mul, waves, minus_omega_squared, out=h2)
        add(torch.mul, h1, offsets, out=d0)
        add(torch.addcmul, h1, h2, offsets, out=d1)
        add(torch.mul, d0, minus_omega_squared, out=d2)
        add(d2.add_, h2, alpha=2)

    def _turn(self, out: Tensor, pair: Tensor, direction: int) -> None:
        """Rotates a pair by each lane's phase: (Ws, Wc) into (Q, P), or a gradient back again."""
        self._tape.add(torch.mul, pair.view(2, -1, *pair.shape[-2:]), self._cos, out=out)
        self._tape.add(out[0].addcmul_, pair[1], self._sin, value=-direction)
        self._tape.add(out[1].addcmul_, pair[0], self._sin, value=direction)

    def _as_parts(self, scratch: Tensor) -> Tensor:
        return scratch.view(2, self._layout.lanes, 3, -1, WIDTH)

    def _lanes_of(self, block: int, per_lane: Tensor) -> Tensor:
        return per_lane.narrow(0, block * self._layout.lanes, self._layout.lanes)
