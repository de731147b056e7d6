"""Exports every test model into the given folder."""

import json
import shutil
import sys
import warnings
from pathlib import Path

import torch

from tests.models import backbones, foreign_operators, handwritten, known_answers, problems
from tests.models.random_graphs import LocalGraph, RandomGraph

RANDOM_GRAPHS = 60
LOCAL_GRAPHS = 24


def export(model, shape, path, dtype=torch.float32, decompose=False):
    program = torch.export.export(model, (torch.rand(shape, dtype=dtype),))
    torch.export.save(program.run_decompositions() if decompose else program, path)


def write_case(folder, name, model, shape, dtype, decompose=False, oracle=None):
    """NAME.bin holds the pixels, the logits, a gradient for the logits, and the pixels' gradient, as doubles.

    They are the model's own, or those of `oracle` with the model's weights.
    """
    model = model.to(dtype).eval().requires_grad_(False)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d) and module.track_running_stats:
            for tensor, low in ((module.running_mean, -1), (module.running_var, 0.5), (module.weight, -1)):
                tensor.uniform_(low, 1.5)
            module.bias.normal_()
    export(model, shape, folder / f"{name}.pt2", dtype, decompose)
    torch.jit.trace(model, torch.rand(shape, dtype=dtype), check_trace=False).save(folder / f"{name}.pt")
    pixels = torch.rand(shape, dtype=dtype, requires_grad=True)
    if oracle is not None:
        oracle.to(dtype).eval().load_state_dict(model.state_dict())
    logits = (oracle or model)(pixels.clone())
    seed = torch.randn(logits.shape, dtype=dtype)
    (gradient,) = torch.autograd.grad(logits, pixels, seed)
    assert gradient.isfinite().all() and gradient.any(), name
    parts = [tensor.detach().double().flatten() for tensor in (pixels, logits, seed, gradient)]
    torch.cat(parts).numpy().tofile(folder / f"{name}.bin")
    return {"name": name, "batch_axis": len(shape) == 5, "views": shape[-4], "height": shape[-2], "width": shape[-1]}


def main():
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    cases = []
    for name, make in handwritten.MODELS.items():
        torch.manual_seed(0)
        cases.append(write_case(folder, name, make(), handwritten.RIG, torch.float64))
    for name in handwritten.ALSO_FLOAT32:
        cases.append(write_case(folder, f"{name}-float32", handwritten.MODELS[name](), handwritten.RIG, torch.float32))
    for name, make in backbones.MODELS.items():
        for ending, dtype in (("", torch.float64), ("-float32", torch.float32)):
            torch.manual_seed(0)
            cases.append(write_case(folder, name + ending, make(), handwritten.RIG, dtype))
    for name, (make, make_oracle) in foreign_operators.MODELS.items():
        for ending, dtype in (("", torch.float64), ("-float32", torch.float32)):
            if not ending or name in foreign_operators.ALSO_FLOAT32:
                torch.manual_seed(0)
                model, oracle = make(), make_oracle and make_oracle()
                cases.append(write_case(folder, name + ending, model, handwritten.RIG, dtype, oracle=oracle))
    cases.append(write_case(folder, "decomposed", handwritten.Residual(), handwritten.RIG, torch.float64, True))
    for seed in range(RANDOM_GRAPHS):
        model = RandomGraph(seed)
        dtype = torch.float32 if seed % 5 == 4 else torch.float64
        cases.append(write_case(folder, f"random-{seed}", model, model.shape, dtype))
    for seed in range(LOCAL_GRAPHS):
        model = LocalGraph(seed)
        cases.append(write_case(folder, f"local-{seed}", model, model.shape, torch.float64))
    problems.write_all(folder, export)
    known_answers.write_all(folder, export)
    (folder / "cases.json").write_text(json.dumps(cases))


main()
