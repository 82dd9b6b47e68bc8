from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Layout:
    """Points go through in blocks, one after another, and a block is split into lanes that run side by side."""

    points: int
    blocks: int = 1
    lanes: int = 1
    # On CPUs, torch's sigmoid is several times as fast as its tanh, and tanh(z) = 2·sigmoid(2z) − 1.
    tanh_by_sigmoid: bool = False

    @property
    def lane_points(self) -> int:
        """Even, so that a lane mirrors about its centre. The last lanes run past the end of the grid."""
        return 2 * math.ceil(self.points / (2 * self.blocks * self.lanes))

    def point_numbers(self) -> Tensor:
        """As [block, lane, place]."""
        return torch.arange(self.blocks * self.lanes * self.lane_points).view(self.blocks, self.lanes, -1)

    def mirrored_point_numbers(self) -> Tensor:
        """In each lane, from the centre up and then from the centre down."""
        lower, upper = self.point_numbers().chunk(2, dim=2)
        return torch.cat([upper, lower.flip(2)], dim=2)

    def positions(self, point_numbers: Tensor, like: Tensor) -> Tensor:
        return (point_numbers.double() / (self.points - 1)).float().to(like.device)
