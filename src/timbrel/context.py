"""How far an operation on frames reaches."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Context:
    left_context: int  # an output frame depends on this many earlier input frames
    lookahead: int  # and on this many later ones
    stride: int = 1  # a block must start on a multiple of this
    multiple: int = 1  # and its length must be a multiple of this

    @property
    def ahead(self) -> int:
        """How far past its end a block of whole strides reaches."""
        return self.lookahead - (self.stride - 1)
