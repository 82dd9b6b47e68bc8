"""The network's passes, written out. u, u' and u'' go through each layer together, as three streams.

With z the streams before a tanh, t = tanh(z0) and d = 1 − t², the streams after it are
    h0 = t,   h1 = d·z1,   h2 = d·(z2 − 2·t·z1²),
and with g the gradient of h, that of z is
    d·g0 − 2·t·(g1·h1 + g2·h2) − 2·g2·h1²,   d·g1 − 4·t·g2·h1,   d·g2.
That needs h alone, so z is overwritten in place.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor

from edgebench_agent.runtimes.torch.aten import backward_kernel
from edgebench_agent.workloads.pinn import problem
from edgebench_agent.workloads.pinn.first_layer import FirstLayer
from edgebench_agent.workloads.pinn.layout import Layout
from edgebench_agent.workloads.pinn.problem import DEPTH, FREQUENCIES, WIDTH, Weights
from edgebench_agent.workloads.pinn.tape import Tape

# g·(1 − t²) in one pass.
_times_slope = backward_kernel("tanh_backward")


class _Activation:
    """Adds a layer's bias and takes the tanh, in place."""

    def __init__(self, tape: Tape, biases: Tensor, by_sigmoid: bool) -> None:
        self._tape, self._biases, self._by_sigmoid = tape, biases, by_sigmoid
        self._doubled_biases, self._minus_one = torch.empty_like(biases), biases.new_tensor(-1)
        if by_sigmoid:
            tape.add(torch.add, biases, biases, out=self._doubled_biases)

    def record(self, z: Tensor, layer: int) -> None:
        if self._by_sigmoid:
            self._tape.add(torch.add, self._doubled_biases[layer], z, alpha=2, out=z)
            self._tape.add(z.sigmoid_)
            self._tape.add(torch.add, self._minus_one, z, alpha=2, out=z)
        else:
            self._tape.add(z.add_, self._biases[layer])
            self._tape.add(z.tanh_)


def _rows(streams: Tensor) -> Tensor:
    """[lane, stream, point, column] with the streams stacked, so that one product serves all three."""
    return streams.flatten(1, 2)


def record_forward(flat: Tensor, layout: Layout) -> tuple[Tape, Tensor]:
    """The tape, and the u that it writes."""
    tape, weights, shape = Tape(), Weights.of(flat), (layout.lanes, layout.lane_points)
    activation = _Activation(tape, weights.hidden_biases, layout.tanh_by_sigmoid)
    omega, u = flat.new_empty(FREQUENCIES), flat.new_empty(layout.blocks, *shape, 2)
    h, z = flat.new_empty(2, *shape, WIDTH)
    tape.add(torch.mul, weights.frequencies, flat.new_tensor(2 * math.pi), out=omega)
    for x, block_u in zip(layout.positions(layout.point_numbers(), flat), u):
        # Sines and cosines are only fast into contiguous memory.
        sines, cosines = waves = z.view(2, *shape, FREQUENCIES)
        tape.add(torch.mul, x[..., None], omega, out=cosines)
        tape.add(torch.sin, cosines, out=sines)
        tape.add(cosines.cos_)
        tape.add(h.view(*shape, 2, FREQUENCIES).copy_, waves.permute(1, 2, 0, 3))
        for layer in range(DEPTH):
            tape.product(z, h, weights.hidden[layer])
            activation.record(z, layer)
            h, z = z, h
        tape.product(block_u, h, weights.output)
    tape.add(u.add_, weights.output_bias)
    return tape, u.view(-1, 2)[: layout.points]


class TrainingPass:
    """Its tape writes `loss` and `gradient`."""

    def __init__(self, flat: Tensor, layout: Layout) -> None:
        new, blocks, lanes, count = flat.new_empty, layout.blocks, layout.lanes, layout.lane_points
        self.tape, self.loss, self.gradient = Tape(), new(()), torch.zeros_like(flat)
        self._layout, self._weights = layout, Weights.of(flat)
        self._first_layer = FirstLayer(self.tape, self._weights, layout)
        self._activation = _Activation(self.tape, self._weights.hidden_biases, layout.tanh_by_sigmoid)
        self._h, self._g = new(DEPTH, lanes, 3, count, WIDTH), new(lanes, 3, count, WIDTH)
        self._a, self._b = new(2, lanes, count, WIDTH)
        # The output layer has its two components first, because a product only two columns wide is five times slower.
        self._output = new(2, WIDTH)
        self.tape.add(self._output.copy_, self._weights.output.t())
        self._o, self._go = new(lanes, 2, 3, count), flat.new_zeros(lanes, 2, 3, count)
        self._residuals, self._end_errors = new(blocks, lanes, 2, count), new(2, 2)
        # Each lane, and for the biases each block, has its own share of the gradient until the end.
        self._hidden_shares, self._output_shares = new(DEPTH - 1, lanes, WIDTH, WIDTH), new(lanes, 2, WIDTH)
        self._bias_shares = new(blocks, DEPTH, lanes, WIDTH)
        for block, point_numbers in enumerate(layout.mirrored_point_numbers()):
            self._forward(block)
            self._compare(self._residuals[block], point_numbers)
            self._backward(block)
        self._gather()

    def _forward(self, block: int) -> None:
        add, a = self.tape.add, self._a
        for layer, z in enumerate(self._h):
            t, z1, z2 = z.unbind(1)
            if layer == 0:
                self._first_layer.forward(block, z, scratch=self._g)
            else:
                self.tape.product(_rows(z), _rows(self._h[layer - 1]), self._weights.hidden[layer])
            self._activation.record(t, layer)
            add(torch.mul, t, z1, out=a)
            add(z2.addcmul_, a, z1, value=-2)
            add(_times_slope, z[:, 1:], t[:, None], grad_input=z[:, 1:])
        self.tape.product(self._o.flatten(2), self._output, _rows(self._h[-1]).transpose(1, 2))

    def _compare(self, residual: Tensor, point_numbers: Tensor) -> None:
        """The residual and the errors at the ends, and from them the gradient of the output streams."""
        tape, points, device = self.tape, self._layout.points, residual.device
        (u, _, uxx), (gu, _, guxx) = self._o.unbind(2), self._go.unbind(2)
        rotation = problem.rotation(device)
        tape.add(u.add_, self._weights.output_bias[:, None])
        tape.add(torch.addcmul, u, uxx[:, :1], rotation[0, :, None], out=residual)
        tape.add(residual.addcmul_, uxx[:, 1:], rotation[1, :, None])
        if point_numbers.max() >= points:
            tape.add(residual.mul_, (point_numbers < points)[:, None].float().to(device))
        tape.add(torch.mul, residual, u.new_tensor(1 / points), out=gu)
        tape.add(torch.mul, gu[:, :1], rotation[:, :1], out=guxx)
        tape.add(guxx.addcmul_, gu[:, 1:], rotation[:, 1:])
        for error, wanted, point in zip(self._end_errors, problem.end_values(device), (0, points - 1)):
            for lane, place in (point_numbers == point).nonzero().tolist():
                tape.add(torch.sub, u[lane, :, place], wanted, out=error)
                tape.add(gu[lane, :, place].add_, error, alpha=0.5)

    def _backward(self, block: int) -> None:
        tape, add, a, b, g = self.tape, self.tape.add, self._a, self._b, self._g
        tape.product(self._output_shares, self._go.flatten(2), _rows(self._h[-1]), accumulate=block > 0)
        tape.product(_rows(g), self._go.flatten(2).transpose(1, 2), self._output)
        for layer in reversed(range(DEPTH)):
            h = self._h[layer]
            (t, h1, h2), (g0, g1, g2) = h.unbind(1), g.unbind(1)
            add(torch.mul, g2, h2, out=a)
            if layer < DEPTH - 1:  # the loss does not use u'
                add(a.addcmul_, g1, h1)
            add(torch.mul, g2, h1, out=b)
            add(_times_slope, g, t[:, None], grad_input=g)
            add(g1.addcmul_, b, t, value=-4)
            add(g0.addcmul_, a, t, value=-2)
            add(g0.addcmul_, b, h1, value=-2)
            add(torch.sum, g0, 1, out=self._bias_shares[block, layer])
            # This layer's streams are spent, and still in the cache, so what comes next goes there.
            if layer == 0:
                self._first_layer.backward(block, g, scratch=h)
            else:
                inputs = _rows(self._h[layer - 1]).transpose(1, 2)
                tape.product(self._hidden_shares[layer - 1], inputs, _rows(g), accumulate=block > 0)
                tape.product(_rows(h), _rows(g), self._weights.hidden[layer].t())
                g = h

    def _gather(self) -> None:
        add, gradient, points = self.tape.add, Weights.of(self.gradient), self._layout.points
        residuals, end_errors, end_loss = (
            self._residuals.view(-1),
            self._end_errors.view(-1),
            torch.empty_like(self.loss),
        )
        self._first_layer.gather(gradient)
        add(torch.sum, self._hidden_shares, 1, out=gradient.hidden[1:])
        add(torch.sum, self._bias_shares, (0, 2), out=gradient.hidden_biases)
        add(torch.sum, self._output_shares.transpose(1, 2), 0, out=gradient.output)
        add(torch.sum, self._residuals, (0, 1, 3), out=gradient.output_bias)
        add(gradient.output_bias.div_, self.loss.new_tensor(points))
        for error in self._end_errors:
            add(gradient.output_bias.add_, error, alpha=0.5)
        add(torch.dot, residuals, residuals, out=self.loss)
        add(torch.dot, end_errors, end_errors, out=end_loss)
        add(self.loss.div_, self.loss.new_tensor(2 * points))
        add(self.loss.add_, end_loss, alpha=1 / 4)
