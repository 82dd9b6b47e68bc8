"""The network's passes, written out. u, u' and u'' go through each layer together, as three streams.

With z the streams before a tanh, t = tanh(z0) and d = 1 − t², the streams after it are
    h0 = t,   h1 = d·z1,   h2 = d·(z2 − 2·t·z1²),
and with g the gradient of h, that of z is
    d·g0 − 2·t·(g1·h1 + g2·h2) − 2·g2·h1²,   d·g1 − 4·t·g2·h1,   d·g2.
That needs h alone, so z is overwritten in place.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from edgebench_agent.workloads.pinn import problem
from edgebench_agent.workloads.pinn.problem import DEPTH, FREQUENCIES, WIDTH, Weights
from edgebench_agent.workloads.pinn.tape import Tape

_tanh_overloads = torch.ops.aten.tanh_backward
# g·(1 − t²) in one pass.
_times_slope = getattr(_tanh_overloads, "grad_input", _tanh_overloads)


@dataclass(frozen=True)
class Layout:
    """Points go through in blocks, one after another, and a block is split into lanes that run side by side."""

    blocks: int
    lanes: int
    lane_points: int
    # On CPUs, torch's sigmoid is several times as fast as its tanh, and tanh(z) = 2·sigmoid(2z) − 1.
    tanh_by_sigmoid: bool = False

    @classmethod
    def whole(cls, points: int) -> Layout:
        return cls(1, 1, points)

    def spread(self, column: Tensor) -> Tensor:
        """One value per point as [block, lane, point, 1], with zeros where the last block is not full."""
        padded = column.new_zeros(self.blocks * self.lanes * self.lane_points, 1)
        padded[: len(column)] = column
        return padded.view(self.blocks, self.lanes, self.lane_points, 1)


class _Layers:
    """What the forward pass and the training pass have in common."""

    def __init__(self, flat: Tensor, layout: Layout) -> None:
        self.tape, self.layout, self.weights = Tape(), layout, Weights.of(flat)
        self.new = flat.new_empty
        self.omega = self.new(FREQUENCIES)
        self.tape.add(torch.mul, self.weights.frequencies, flat.new_tensor(2 * math.pi), out=self.omega)
        self._angles = self.new(2, layout.lanes, layout.lane_points, FREQUENCIES)
        self._minus_one = flat.new_tensor(-1)
        self._doubled_biases = self.new(DEPTH, WIDTH)
        if layout.tanh_by_sigmoid:
            self.tape.add(torch.add, *[self.weights.hidden_biases] * 2, out=self._doubled_biases)

    def features(self, x: Tensor, out: Tensor) -> None:
        # Sines and cosines are only fast into contiguous memory.
        sines, cosines = self._angles
        self.tape.add(torch.mul, x, self.omega, out=cosines)
        self.tape.add(torch.sin, cosines, out=sines)
        self.tape.add(cosines.cos_)
        self.tape.add(_halves(out).copy_, self._angles.permute(1, 2, 0, 3))

    def activate(self, z: Tensor, layer: int) -> None:
        if self.layout.tanh_by_sigmoid:
            self.tape.add(torch.add, self._doubled_biases[layer], z, alpha=2, out=z)
            self.tape.add(z.sigmoid_)
            self.tape.add(torch.add, self._minus_one, z, alpha=2, out=z)
        else:
            self.tape.add(z.add_, self.weights.hidden_biases[layer])
            self.tape.add(z.tanh_)


def _halves(h: Tensor) -> Tensor:
    """The features' sines and cosines, on a dimension of their own."""
    return h.view(*h.shape[:-1], 2, FREQUENCIES)


def _rows(streams: Tensor) -> Tensor:
    """[lane, stream, point, column] with the streams stacked, so that one product serves all three."""
    return streams.flatten(1, 2)


def record_forward(flat: Tensor, points: int, layout: Layout) -> tuple[Tape, Tensor]:
    """The tape, and the u that it writes."""
    layers = _Layers(flat, layout)
    tape, weights = layers.tape, layers.weights
    h, z = layers.new(2, layout.lanes, layout.lane_points, WIDTH)
    u = layers.new(layout.blocks, layout.lanes, layout.lane_points, 2)
    for x, block_u in zip(layout.spread(problem.grid(points, flat.device)), u):
        layers.features(x, h)
        for layer in range(DEPTH):
            tape.product(z, h, weights.hidden[layer])
            layers.activate(z, layer)
            h, z = z, h
        tape.product(block_u, h, weights.output)
    tape.add(u.add_, weights.output_bias)
    return tape, u.view(-1, 2)[:points]


class TrainingPass(_Layers):
    """Its tape writes `loss` and `gradient`."""

    def __init__(self, flat: Tensor, points: int, layout: Layout) -> None:
        super().__init__(flat, layout)
        new, blocks, lanes, count = self.new, layout.blocks, layout.lanes, layout.lane_points
        self.loss, self.gradient = new(()), torch.zeros_like(flat)
        self._points = points
        self._h = new(DEPTH + 1, lanes, 3, count, WIDTH)
        self._g = new(lanes, 3, count, WIDTH)
        self._a, self._b = new(2, lanes, count, WIDTH)
        # The output layer's streams and their gradients, with components first: products two wide are slow.
        self._o, self._go = new(lanes, 2, 3, count), flat.new_zeros(lanes, 2, 3, count)
        self._residuals, self._end_errors = new(blocks, lanes, 2, count), new(2, 2)
        self._signed_omega, self._minus_omega_squared = new(2, FREQUENCIES), new(2, FREQUENCIES)
        # Each lane, and for the sums each block, has its own share of the gradient until the end.
        self._hidden_shares, self._output_shares = new(DEPTH, lanes, WIDTH, WIDTH), new(lanes, 2, WIDTH)
        self._sum_shares = new(blocks, DEPTH + 1, lanes, WIDTH)

        self.tape.add(torch.mul, self.omega, flat.new_tensor([[1], [-1]]), out=self._signed_omega)
        self.tape.add(
            torch.mul,
            self._signed_omega[0],
            self._signed_omega[1].expand(2, -1),
            out=self._minus_omega_squared,
        )
        present = layout.spread(flat.new_ones(points, 1))
        for block, x in enumerate(layout.spread(problem.grid(points, flat.device))):
            self._forward(x)
            self._compare(block, present[block])
            self._backward(block, x)
        self._gather()

    def _forward(self, x: Tensor) -> None:
        add, a = self.tape.add, self._a
        h0, h1, h2 = self._h[0].unbind(1)
        self.features(x, h0)
        for half in range(2):
            add(
                torch.mul,
                _halves(h0)[..., 1 - half, :],
                self._signed_omega[half],
                out=_halves(h1)[..., half, :],
            )
        add(torch.mul, h0, self._minus_omega_squared.view(WIDTH), out=h2)
        for layer, z in enumerate(self._h[1:]):
            t, z1, z2 = z.unbind(1)
            self.tape.product(_rows(z), _rows(self._h[layer]), self.weights.hidden[layer])
            self.activate(t, layer)
            add(torch.mul, t, z1, out=a)
            add(z2.addcmul_, a, z1, value=-2)
            add(_times_slope, z[:, 1:], t[:, None], grad_input=z[:, 1:])

    def _compare(self, block: int, present: Tensor) -> None:
        """The residual and the errors at the ends, and from them the gradient of the output streams."""
        tape, layout, device = self.tape, self.layout, present.device
        lanes, rotation = layout.lanes, problem.rotation(device)
        u, residual, gu = self._o[:, :, 0], self._residuals[block], self._go[:, :, 0]
        tape.product(
            self._o.flatten(2),
            self.weights.output.t().expand(lanes, -1, -1),
            _rows(self._h[-1]).transpose(1, 2),
        )
        tape.add(u.add_, self.weights.output_bias[:, None])
        tape.add(torch.addcmul, u, self._o[:, :1, 2], rotation[0, :, None], out=residual)
        tape.add(residual.addcmul_, self._o[:, 1:, 2], rotation[1, :, None])
        if (block + 1) * lanes * layout.lane_points > self._points:
            tape.add(residual.mul_, present.transpose(1, 2))
        tape.add(torch.mul, residual, u.new_tensor(1 / self._points), out=gu)
        tape.add(torch.mul, gu[:, :1], rotation[:, :1], out=self._go[:, :, 2])
        tape.add(self._go[:, :, 2].addcmul_, gu[:, 1:], rotation[:, 1:])
        for error, wanted, point in zip(self._end_errors, problem.end_values(device), (0, self._points - 1)):
            lane_overall, position = divmod(point, layout.lane_points)
            if lane_overall // lanes == block:
                tape.add(torch.sub, u[lane_overall % lanes, :, position], wanted, out=error)
                tape.add(gu[lane_overall % lanes, :, position].add_, error, alpha=0.5)

    def _backward(self, block: int, x: Tensor) -> None:
        tape, add, a, b, g = self.tape, self.tape.add, self._a, self._b, self._g
        go, later = self._go.flatten(2), block > 0
        tape.product(self._output_shares, go, _rows(self._h[-1]), accumulate=later)
        tape.product(_rows(g), go.transpose(1, 2), self.weights.output.t())
        for layer in reversed(range(DEPTH)):
            h = self._h[layer + 1]
            (t, h1, h2), (g0, g1, g2) = h.unbind(1), g.unbind(1)
            add(torch.mul, g2, h2, out=a)
            if layer < DEPTH - 1:  # the loss does not use u'
                add(a.addcmul_, g1, h1)
            add(torch.mul, g2, h1, out=b)
            add(_times_slope, g, t[:, None], grad_input=g)
            add(g1.addcmul_, b, t, value=-4)
            add(g0.addcmul_, a, t, value=-2)
            add(g0.addcmul_, b, h1, value=-2)
            add(torch.sum, g0, 1, out=self._sum_shares[block, layer])
            tape.product(self._hidden_shares[layer], _rows(self._h[layer]).transpose(1, 2), _rows(g), accumulate=later)
            # This layer's streams are spent, and still in the cache, so the next gradient goes there.
            tape.product(_rows(h), _rows(g), self.weights.hidden[layer].t())
            g = h
        # f·∂/∂f of the feature streams is x·h1, h1 + x·h2 and 2·h2 − x·ω²·h1.
        (_, h1, h2), (g0, g1, g2) = self._h[0].unbind(1), g.unbind(1)
        add(g0.addcmul_, g2, self._minus_omega_squared.view(WIDTH))
        add(torch.addcmul, g1, g0, x, out=a)
        add(a.mul_, h1)
        add(g1.mul_, x)
        add(g1.add_, g2, alpha=2)
        add(a.addcmul_, g1, h2)
        add(torch.sum, a, 1, out=self._sum_shares[block, DEPTH])

    def _gather(self) -> None:
        add, gradient = self.tape.add, Weights.of(self.gradient)
        sums, squares, end_loss = self.new(DEPTH + 1, WIDTH), self._residuals.view(-1), self.new(())
        add(torch.sum, self._hidden_shares, 1, out=gradient.hidden)
        add(torch.sum, self._output_shares.transpose(1, 2), 0, out=gradient.output)
        add(torch.sum, self._sum_shares, (0, 2), out=sums)
        add(gradient.hidden_biases.copy_, sums[:DEPTH])
        add(torch.add, *sums[DEPTH].view(2, FREQUENCIES), out=gradient.frequencies)
        add(gradient.frequencies.div_, self.weights.frequencies)
        add(torch.sum, self._residuals, (0, 1, 3), out=gradient.output_bias)
        add(gradient.output_bias.div_, self.loss.new_tensor(self._points))
        for error in self._end_errors:
            add(gradient.output_bias.add_, error, alpha=0.5)
        add(torch.dot, squares, squares, out=self.loss)
        add(torch.dot, self._end_errors.view(-1), self._end_errors.view(-1), out=end_loss)
        add(self.loss.div_, self.loss.new_tensor(2 * self._points))
        add(self.loss.add_, end_loss, alpha=1 / 4)
