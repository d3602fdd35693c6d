"""The speed benchmark's results as a table and a plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.measuring import Cost
from benchmarks.results import markdown


@dataclass(frozen=True)
class Rival:
    name: str
    cost: Cost | None
    """None if it is not installed."""
    factor: float | None = None
    """How many times faster fewvox should be."""


@dataclass(frozen=True)
class Timing:
    """One job, done by fewvox and by its rivals."""

    job: str
    cost: Cost
    rivals: Sequence[Rival] = ()
    most_seconds: float | None = None
    most_mb: float | None = None
    by_wall: bool = False
    """Compare by the clock, not by CPU seconds."""
    avx512: Cost | None = None
    """fewvox's cost with AVX-512, where the processor has it. All the other costs are with AVX2."""

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Timing":
        rivals = [Rival(r["name"], r["cost"] and Cost(**r["cost"]), r["factor"]) for r in saved["rivals"]]
        costs = {name: saved[name] and Cost(**saved[name]) for name in ("cost", "avx512")}
        return cls(**saved | costs | {"rivals": rivals})

    def lead_over(self, other: Cost) -> float:
        if self.by_wall:
            return other.wall_seconds / self.cost.wall_seconds
        return other.cpu_seconds / self.cost.cpu_seconds


def table(timings: Sequence[Timing]) -> str:
    rows = []
    for timing in timings:
        cost = timing.cost
        limits = (timing.most_seconds, cost.cpu_seconds, "s"), (timing.most_mb, cost.peak_mb, "MB")
        targets = [_verdict(f"≤ {most:g} {unit}", value <= most) for most, value, unit in limits if most]
        rows.append([timing.job, "fewvox", *_figures(cost), "", "; ".join(targets), cost.note])
        if timing.avx512:
            rows.append(["", "fewvox, AVX-512", *_figures(timing.avx512), "", "", timing.avx512.note])
        for rival in timing.rivals:
            target = f"≥ {rival.factor:g}×" if rival.factor else ""
            if rival.cost is None:
                rows.append(["", rival.name, "missing", "", "", "", target, ""])
                continue
            lead = timing.lead_over(rival.cost)
            target = _verdict(target, lead >= rival.factor) if rival.factor else ""
            rows.append(["", rival.name, *_figures(rival.cost), f"{lead:.2f}×", target, rival.cost.note])
    return markdown(["Job", "Program", "CPU s", "Wall s", "Peak MB", "fewvox's lead", "Target", "Result"], rows)


def plot(timings: Sequence[Timing], path: Path) -> None:
    """A panel of bars for each job that has a peer, each on its own scale."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.4 + sum(0.45 + 0.27 * (1 + len(t.rivals)) for t in timings)), layout="constrained")
    heights = [1 + len(timing.rivals) for timing in timings]
    panels = figure.subplots(len(timings), squeeze=False, height_ratios=heights)[:, 0]
    for panel, timing in zip(panels, timings, strict=True):
        costs = {"fewvox": timing.cost} | {rival.name: rival.cost for rival in timing.rivals}
        seconds = [cost.cpu_seconds if cost else 0 for cost in costs.values()]
        labels = [f"{seconds[0]:.1f} s"] + [
            f"{rival.cost.cpu_seconds:.1f} s ({timing.lead_over(rival.cost):.1f}×)" if rival.cost else "missing"
            for rival in timing.rivals
        ]
        bars = panel.barh(list(costs), seconds, color=["#0072b2"] + ["#b0b0b0"] * len(timing.rivals))
        panel.bar_label(bars, labels, padding=4)
        panel.set_title(timing.job, loc="left", fontsize=11, fontweight="bold")
        panel.set(xlim=(0, 1.25 * max(seconds)), xticks=[], frame_on=False)
        panel.tick_params(left=False)
        panel.invert_yaxis()
    figure.supxlabel("CPU seconds on one thread with AVX2, start-up included. Each job has its own scale.", fontsize=9)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)


def _figures(cost: Cost) -> list[str]:
    return [f"{cost.cpu_seconds:.2f}", f"{cost.wall_seconds:.2f}", f"{cost.peak_mb:.0f}"]


def _verdict(target: str, met: bool) -> str:
    return f"{target}, {'met' if met else '**missed**'}"
