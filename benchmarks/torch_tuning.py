"""Ways of making a PyTorch function fast. Which library multiplies fastest depends on the machine."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from timeit import timeit
from typing import Any

import torch
from transformers.modeling_layers import GradientCheckpointingLayer

type Function = Callable[..., Any]


@contextmanager
def full_precision() -> Iterator[None]:
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


def _onednn(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """PyTorch multiplies float32 with MKL, which on some AMD CPUs runs at half the rate of its own oneDNN."""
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
    rows, kernel, upstream = torch.randn(512, 384), torch.randn(384, 1536), torch.randn(512, 1536)

    def seconds(multiply: Function) -> float:
        """Of a linear layer's three products, whose factors lie differently in memory."""
        factors = (rows, kernel), (upstream, kernel.T), (upstream.T, rows)
        return timeit(lambda: [multiply(*pair) for pair in factors], number=2)

    ours, usual = map(min, zip(*((seconds(product), seconds(torch.mm)) for _ in range(30)), strict=True))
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
