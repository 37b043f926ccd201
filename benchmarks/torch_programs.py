"""PyTorch functions that are traced and compiled once for each shape, as JAX's are, and kept between runs."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch._inductor import CompiledArtifact, standalone_compile
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import _pytree as pytree

from benchmarks.torch_tuning import Function, can_compile, prefers_onednn, product
from launch.peer_environment import TOOLS
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.models.spec import Spec

KEPT = TOOLS / "inductor"
SOURCES = "torch_programs", "torch_tuning", "torch_packed", "many_steps_race"
"""A kept program is used until one of these changes."""
WITH_ONEDNN = {
    torch.ops.aten.mm.default: product,
    torch.ops.aten.addmm.default: lambda bias, a, b: product(a, b, bias),
}

type Program = tuple[Function, pytree.TreeSpec]
"""It takes and gives flat lists of tensors, and this is the structure of its output."""


def _traced(function: Function, inputs: Any) -> Program:
    """Without every derivative that is not used."""
    (leaves, structure), outputs = pytree.tree_flatten(inputs), []

    def flat(*leaves: Any) -> Any:
        found, own = pytree.tree_flatten(function(*pytree.tree_unflatten(leaves, structure)))
        outputs.append(own)
        return found

    graph = make_fx(flat, WITH_ONEDNN if prefers_onednn(leaves[0].device) else None)(*leaves)
    graph.graph.eliminate_dead_code()
    graph.recompile()
    return graph, outputs[0]


def _compiled(spec: Spec, options: dict[str, Any], function: Function, inputs: Any) -> Program:
    """By the compiler behind `torch.compile`, whose own cache would trace each function again."""
    leaves, name = pytree.tree_leaves(inputs), getattr(function, "func", function).__name__
    sources = [Path(__file__).with_stem(stem).read_text() for stem in SOURCES]
    machine = (
        torch.__version__,
        torch.get_num_threads(),
        leaves[0].device.type,
        prefers_onednn(leaves[0].device),
    )
    path = KEPT / fingerprint(name, asdict(spec), options, [list(x.shape) for x in leaves], sources, machine)
    if not (finished := path.with_suffix(".json")).exists():
        graph: Any
        graph, outputs = _traced(function, inputs)
        with torch.no_grad():
            program = standalone_compile(
                graph, leaves, dynamic_shapes="from_example_inputs", options={"config_patches": options}
            )
        program.save(path=str(path))
        finished.write_text(pytree.treespec_dumps(outputs))
    return CompiledArtifact.load(path=str(path)), pytree.treespec_loads(finished.read_text())


def _by_shape(make: Callable[[Function, Any], Program], copying: bool, function: Function) -> Function:
    programs: dict[object, Program] = {}

    def run(*inputs: Any) -> Any:
        leaves = pytree.tree_leaves(inputs)
        if (shapes := tuple(leaf.shape for leaf in leaves)) not in programs:
            programs[shapes] = make(function, inputs)
        program, outputs = programs[shapes]
        with torch.no_grad():
            return pytree.tree_unflatten([x.clone() if copying else x for x in program(*leaves)], outputs)

    return run


def tunings(spec: Spec, device: torch.device, compiling: bool) -> dict[str, Callable[[Function], Function]]:
    if not can_compile(compiling):
        return {"torch.func": partial(_by_shape, _traced, False)}
    ways = {"torch.compile": partial(_by_shape, partial(_compiled, spec, {}), False)}
    if device.type == "cuda":
        # A CUDA graph's next replay writes over its outputs.
        replayed = partial(_compiled, spec, {"triton.cudagraphs": True})
        ways["torch.compile, CUDA graphs"] = partial(_by_shape, replayed, True)
    return {**ways}
