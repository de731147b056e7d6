"""Decides what to build with and says so, before anything is downloaded. Then provides it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from . import conda, cuda, pytorch, sources, toolchain
from .choices import Choices
from .driver import Driver
from .shell import CACHE, Failure, say, size_text, version_of
from .toolchain import Toolchain


@dataclass(frozen=True)
class Plan:
    choices: Choices
    torch: pytorch.Torch
    tools: Toolchain
    nvcc: str = ""
    toolkit: tuple[str, ...] = ()  # The lock that nvcc comes from, if it is conda-forge's.

    def locks(self) -> list[tuple[str, ...]]:
        return [locks for locks in (conda.BUILD if self.tools.prefix else (), self.toolkit) if locks]

    def sources(self) -> list[sources.Source]:
        builds_plots = self.choices.window == "ON" and not self.tools.has_qcustomplot
        return [sources.NVML, sources.QCUSTOMPLOT] if builds_plots else [sources.NVML]


def choose_tools(choices: Choices, remembered: dict[str, str]) -> Toolchain:
    # A build stays with conda-forge's, since a cluster's nodes may not all have the same libraries.
    if choices.libraries == "conda-forge" or (choices.libraries == "AUTO" and remembered.get("BLINDSPOT_CONDA_PREFIX")):
        return toolchain.from_conda()
    try:
        return toolchain.from_system(choices.window == "ON")
    except toolchain.Unfit as reason:
        if choices.libraries == "system":
            way_out = "run ./run apt, or set BLINDSPOT_LIBRARIES=conda-forge"
            raise Failure(f"the system's libraries will not do: {reason}; {way_out}") from reason
        say(f"the compiler and libraries come from conda-forge, since the system's will not do: {reason}")
        return toolchain.from_conda()


def why_no_gpu(torch: pytorch.Torch, driver: Driver | None) -> str | None:
    if torch.cuda is None:
        return f"PyTorch {torch.version} was built without CUDA"
    reason = cuda.why_unusable(driver, torch.cuda) if driver else None
    return reason and f"PyTorch {torch.version} {reason}"


def make_plan(choices: Choices, driver: Driver | None, remembered: dict[str, str]) -> Plan:
    driver = None if choices.cuda == "OFF" else driver
    is_own = Path(choices.python) == pytorch.OWN_PYTHON
    torch = pytorch.choose_release(driver) if is_own else pytorch.users_torch(Path(choices.python))
    obstacle = why_no_gpu(torch, driver)
    if obstacle and is_own:  # The release that asks least says what is needed.
        obstacle = why_no_gpu(pytorch.RELEASES[-1], driver)
    if obstacle and driver:
        say(f"the GPU cannot be used: {obstacle}" + ("" if is_own else "; BLINDSPOT_PYTHON=default takes another"))

    plan = Plan(choices, torch, choose_tools(choices, remembered))
    toolkit = cuda.GENERATIONS.get(version_of(torch.cuda)[0]) if torch.cuda else None
    if toolkit is None and choices.cuda == "ON":
        raise Failure(f"BLINDSPOT_CUDA is ON, and PyTorch {torch.version} is for neither CUDA 12 nor 13")
    if toolkit is None or torch.cuda is None or choices.cuda == "OFF":
        return plan
    # conda-forge's compiler is not there yet to try an nvcc with. It is known to work with conda-forge's nvcc.
    own = cuda.first_suitable(cuda.system_nvccs(), torch.cuda, None if plan.tools.prefix else plan.tools.compiler)
    if own and not plan.tools.prefix:
        return replace(plan, nvcc=own)
    had_module = bool(remembered.get("BLINDSPOT_NVCC"))  # It may have been built on another node.
    if choices.cuda == "ON" or own or had_module or (driver and not obstacle):
        return replace(plan, nvcc=f"{conda.prefix_of((toolkit.toolkit,))}/bin/nvcc", toolkit=(toolkit.toolkit,))
    return plan


def announce(plan: Plan) -> None:
    sizes = {" and ".join(locks) + " from conda-forge": conda.download_bytes(locks) for locks in plan.locks()}
    if isinstance(plan.torch, pytorch.Release) and not pytorch.is_provided(plan.torch):
        if not pytorch.has_fit_python():
            sizes["python from conda-forge"] = conda.download_bytes(conda.PYTHON)
        sizes[f"PyTorch {plan.torch.version} into .venv, unless BLINDSPOT_PYTHON names one"] = plan.torch.download_bytes
    sizes.update({source.title: source.download_bytes for source in plan.sources() if not source.is_provided()})
    lines = [f"\n  {size_text(size):>7}  {what}" for what, size in sizes.items() if size]
    if lines:
        total = size_text(sum(sizes.values()))
        say(f"downloading {total}, less what is cached, to the checkout and {CACHE}:{''.join(lines)}")
    if not plan.nvcc:
        say("building for the CPU only. For GPUs that other machines have, set BLINDSPOT_CUDA=ON")


def provide(plan: Plan) -> Plan:
    """The plan that was carried out, which differs if the system's compiler turns out too new for nvcc."""
    announce(plan)
    for locks in plan.locks():
        conda.provide(locks)
    reason = plan.toolkit and plan.torch.cuda and cuda.why_unsuitable(plan.nvcc, plan.torch.cuda, plan.tools.compiler)
    if reason and (plan.tools.prefix or plan.choices.libraries == "system"):
        raise Failure(f"{plan.nvcc} cannot be used: {reason}. BLINDSPOT_CUDA=OFF builds without it")
    if reason:
        say(f"the compiler and libraries come from conda-forge, for nvcc's sake: {reason}")
        return provide(replace(plan, tools=toolchain.from_conda()))
    for source in plan.sources():
        sources.provide(source)
    if isinstance(plan.torch, pytorch.Release):
        pytorch.provide(plan.torch)
    return plan
