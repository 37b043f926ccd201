"""Everything in which one Transformer differs from another. The defaults are those of a plain BERT layer."""

from dataclasses import asdict, dataclass, replace
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Spec:
    vocabulary: int
    width: int
    depth: int
    heads: int
    hidden: int
    longest: int
    """The most tokens that the model can read."""
    lora: int = 0
    """The rank of the adapters, if there are any."""

    positions: int = 0
    """The rows of a table of absolute positions, if there is one."""
    first_position: int = 0
    segments: int = 0
    embedding_scale: float = 1.0
    embedding_norm: bool = False
    padding: int | None = None
    """A token whose embedding learns nothing from being read, like PyTorch's `padding_idx`."""

    head_width: int
    key_heads: int
    """Fewer than `heads` in grouped-query attention."""
    scaled: bool = True
    head_norm: bool = False
    """Whether each head's queries and keys are normalised."""
    windows: tuple[int, ...] = ()
    """For each layer, the distance at which a token is out of sight, or 0 if there is none."""
    rotary: tuple[float, ...] = ()
    window_rotary: tuple[float, ...] = ()
    """The frequencies of rotary positions, in layers without and with a window."""
    buckets: int = 0
    bucket_distance: int = 128
    """Of a learnt bias by relative position."""

    activation: str = "gelu"
    gated: bool = False
    joined: bool = False
    """Whether linear layers that read the same input are one matrix, and so share one adapter."""
    norm_first: bool = False
    rms_norm: bool = False
    epsilon: float
    biases: tuple[str, ...] = ("attention", "attention_output", "feed_forward", "norm", "pooler")

    classes: int = 0
    """Of a classifier. A model that writes text has none."""
    mean_pooling: bool = False
    pooler_activation: str = "tanh"
    pooler_norm: bool = False

    encoder_depth: int = 0
    start: int = 0
    """The first token that the decoder of an encoder-decoder reads."""
    ends: tuple[int, ...] = ()
    tied: bool = True
    output_scale: float = 1.0

    dropout: float = 0.0
    """Of the feed-forward block's output."""
    embedding_dropout: float = 0.0
    attention_dropout: float = 0.0
    attention_output_dropout: float = 0.0
    hidden_dropout: float = 0.0
    final_dropout: float = 0.0
    pooler_dropout: float = 0.0
    head_dropout: float = 0.0

    @property
    def translates(self) -> bool:
        return self.encoder_depth > 0

    @property
    def dropouts(self) -> list[str]:
        """The names of the rates that are used."""
        return [name for name, value in asdict(self).items() if name.endswith("dropout") and value]

    def with_dropout(self, rate: float) -> Spec:
        """With `rate` in place of every rate that is used or, if none is, of two usual ones."""
        usual = ["dropout", "attention_output_dropout" if self.norm_first else "embedding_dropout"]
        rates: dict[str, Any] = dict.fromkeys(self.dropouts or usual, rate)
        return replace(self, **rates)


class Unsupported(Exception):
    """A key of a config, and its value, that ask for arithmetic which is not implemented."""
