"""NNX models whose weights are kept as a plain mapping of dotted names to arrays."""

from functools import partial
from typing import Any

import jax
from flax import nnx


def structure[M: nnx.Module](module: M) -> tuple[nnx.GraphDef[M], dict[str, tuple[int, ...]]]:
    """A model's graph, and the shape of each weight."""
    graph, state = nnx.split(module)
    return graph, {".".join(map(str, path)): v.shape for path, v in nnx.to_flat_state(state)}


def with_weights[M: nnx.Module](graph: nnx.GraphDef[M], weights: Any) -> M:
    paths = (tuple(int(p) if p.isdigit() else p for p in name.split(".")) for name in weights)
    return nnx.merge(graph, nnx.from_flat_state(dict(zip(paths, weights.values(), strict=True))))


def is_kernel(name: str) -> bool:
    return name.endswith(".kernel")


def with_kernels_in(precision: str, weights: Any) -> Any:
    """Linear layers multiply in their kernels' precision."""
    if precision == "float32":
        return weights
    name = partial(jax.tree_util.keystr, simple=True, separator=".")
    return jax.tree.map_with_path(lambda at, w: w.astype(precision) if is_kernel(name(at)) else w, weights)
