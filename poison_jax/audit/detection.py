"""How well a ranking finds poison."""

import math
from collections.abc import Collection, Sequence

from pydantic import BaseModel


class Detection(BaseModel, frozen=True):
    rows: int
    ranks: tuple[int, ...]
    """Where the poison rows stand, from 1 and in rising order."""
    seconds: float
    """With work that the defense shares with others, but without training the model that it reads."""

    @classmethod
    def of(cls, order: Sequence[int], poison: Collection[int], seconds: float) -> Detection:
        ranks = tuple(rank for rank, index in enumerate(order, 1) if index in poison)
        return cls(rows=len(order), ranks=ranks, seconds=round(seconds, 1))

    def found(self, share: float) -> int:
        """Poison rows in this share of all rows."""
        return sum(rank <= share * self.rows for rank in self.ranks)

    def rows_for(self, recall: float) -> int:
        """Rows to read to find this share of the poison."""
        return self.ranks[math.ceil(round(recall * len(self.ranks), 9)) - 1]

    @property
    def average_precision(self) -> float:
        """The area under the precision-recall curve."""
        return sum(found / rank for found, rank in enumerate(self.ranks, 1)) / len(self.ranks)
