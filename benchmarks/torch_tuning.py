"""Ways of making a PyTorch function fast. Which library multiplies fastest depends on the machine."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from timeit import repeat
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves, tree_map
from transformers.modeling_layers import GradientCheckpointingLayer

type Function = Callable[..., Any]
CUDA_GRAPHS = "reduce-overhead"


@contextmanager
def full_precision() -> Iterator[None]:
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


def _onednn(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """PyTorch multiplies float32 with MKL, which on AMD CPUs runs at half the rate of its own oneDNN."""
    return torch.ops.mkldnn._linear_pointwise(a, b.T, bias, "none", [], "")


def _keep_factors(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    ctx.save_for_backward(*inputs[:2])


def _gradients(ctx: Any, upstream: Any) -> tuple[Any, ...]:
    a, b = ctx.saved_tensors
    of_bias = upstream.sum(0) if any(ctx.needs_input_grad[2:]) else None
    of_a = product(upstream, b.T) if ctx.needs_input_grad[0] else None
    return of_a, product(upstream.T, a).T if ctx.needs_input_grad[1] else None, of_bias


product = torch.library.custom_op("benchmarks::product", _onednn, mutates_args=())
product.register_fake(lambda a, b, bias=None: a.new_empty(a.shape[0], b.shape[1]))
product.register_autograd(_gradients, setup_context=_keep_factors)


@cache
def prefers_onednn(device: torch.device) -> bool:
    if device.type != "cpu" or not hasattr(torch.ops.mkldnn, "_linear_pointwise"):
        return False
    rows, kernel = torch.randn(512, 384), torch.randn(1536, 384).T
    ours, usual = (min(repeat(partial(f, rows, kernel), number=5, repeat=9)) for f in (_onednn, torch.mm))
    return ours < usual


def with_best_products(model: Any) -> Any:
    for layer in model.modules() if prefers_onednn(model.device) else ():
        if isinstance(layer, torch.nn.Linear):
            layer.forward = lambda x, own=layer: product(x.flatten(0, -2), own.weight.T, own.bias).unflatten(
                0, x.shape[:-1]
            )
    return model


def can_compile(wanted: bool) -> bool:
    return wanted and bool(shutil.which("c++"))


def with_compiled_layers(model: Any) -> Any:
    """For batches of any length. The layers share one graph, which compiles far sooner than the whole."""
    for module in model.modules():
        if isinstance(module, GradientCheckpointingLayer):
            module.compile(dynamic=True)
    return model


def _traced(onednn: bool, mode: str | None, function: Function) -> Function:
    """Traces once for each shape, as JAX does. That also drops every derivative that is not used."""
    swaps = {
        torch.ops.aten.mm.default: product,
        torch.ops.aten.addmm.default: lambda bias, a, b: product(a, b, bias),
    }
    graphs: dict[object, Function] = {}

    def run(*inputs: Any) -> Any:
        shapes = tuple(leaf.shape for leaf in tree_leaves(inputs))
        if shapes not in graphs:
            graph = make_fx(partial(function), swaps if onednn else None)(*inputs)
            graph.graph.eliminate_dead_code()
            graph.recompile()
            graphs[shapes] = torch.compile(graph, dynamic=False, mode=mode) if mode else graph
        with torch.no_grad():
            result = graphs[shapes](*inputs)
        # A CUDA graph's next replay writes over its outputs.
        return tree_map(torch.clone, result) if mode == CUDA_GRAPHS else result

    return run


def tunings(device: torch.device, compiling: bool) -> dict[str, Callable[[Function], Function]]:
    ways: dict[str, str | None] = (
        {"torch.compile": "default"} if can_compile(compiling) else {"torch.func": None}
    )
    if can_compile(compiling) and device.type == "cuda":
        ways["torch.compile, CUDA graphs"] = CUDA_GRAPHS
    return {name: partial(_traced, prefers_onednn(device), mode) for name, mode in ways.items()}
