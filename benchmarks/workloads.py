"""What is measured: the models, their data, who runs them, for how long, and the ratio that specc aims for."""

from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MODELS = ROOT / "benchmarks" / "models"
GALLERY = ROOT / "specs"

BASELINE = "stanli"
PEERS = ("numpyro", "pymc", "bambi", "cmdstan")
_ALL = ("specc", BASELINE, *PEERS)
_NO_BAMBI = tuple(name for name in _ALL if name != "bambi")
FIXED_CHOICES = ("centered", "noncentered")
GALLERY_TARGET = 0.9
_FUNNELS = {"rescorla_wagner": ("raw",)}


@dataclass(frozen=True)
class Workload:
    """`model` names the hand-written versions, and `data` the function in `datasets` that makes the tables."""

    name: str
    title: str
    spec: Path
    contenders: tuple[str, ...]
    model: str = ""
    data: str = ""
    scale: float = 1
    target: float | None = None
    chains: int = 2
    warmup: int = 500
    draws: int = 500
    target_accept: float = 0.8
    start_radius: float = 2
    # Each group-level parameter's mean (None for 0) and scale.
    hierarchies: dict[str, tuple[str | None, str]] = field(default_factory=dict)
    # Parameters that diverge when they are centred, which biases the draws. The run without the optimiser has them
    # `noncentered`, as a user would after the warning: the speed of a wrong answer is no baseline.
    funnels: tuple[str, ...] = ()
    seeds: int = 5
    enough: float = 15  # CPU seconds after which no further seed is begun
    cap: float = 150  # CPU seconds for one seed
    compile_for_each_seed: bool = False


def _workload(name: str, title: str, contenders: tuple[str, ...], folder: Path = MODELS) -> Workload:
    return Workload(name, title, folder / f"{name}.cog", contenders, model=name, data=name)


def _centring(name: str, title: str, contenders: tuple[str, ...]) -> Workload:
    return replace(
        _workload(name, title, (*contenders, *FIXED_CHOICES)),
        target=0.8,
        chains=4,
        warmup=1000,
        draws=1000,
        target_accept=0.95,
        hierarchies={"theta": ("mu", "tau")},
        enough=8,
    )


SPEED = [
    replace(_workload("tallying", "Tallying, 77,815 pairs", _NO_BAMBI, GALLERY), target=100),
    replace(_workload("every_each", "every/each, 1,000,000 rows", _ALL, GALLERY), target=100),
    replace(_workload("bandit", "Bandit, 5,280 trials", _NO_BAMBI), target=5, hierarchies={"raw": ("mu", "tau")}),
    # Stan's Wiener density underflows at nearly all of its default starting points.
    replace(_workload("diffusion", "Diffusion, 3,988 trials", _NO_BAMBI), target=5, start_radius=0.5),
    replace(
        _workload("crossed", "Crossed effects, 10,000 rows", _ALL),
        target=3,
        chains=4,  # the intercept mixes slowly, and a small ESS is a noisy one
        draws=1000,
        hierarchies={"u": (None, "sd_subject"), "w": (None, "sd_item")},
    ),
    replace(_workload("diamonds", "Diamonds, 5,000 rows", _ALL), target=10),
]
CENTRING = [
    _centring("eight_schools", "Eight schools", _NO_BAMBI),
    _centring("rich_hierarchy", "Data-rich hierarchy", _ALL),
]
FIRST_RUN = Workload(
    "first_run",
    "every/each, 347 rows",
    GALLERY / "every_each.cog",
    ("command", BASELINE, *PEERS),
    model="every_each",
    data="first_run",
    target=4,
    chains=4,
    warmup=1000,
    draws=1000,
    compile_for_each_seed=True,
)


def resized(workload: Workload, scale: float) -> Workload:
    """One short chain, with a warm-up just long enough for a dense metric."""
    return replace(
        workload,
        name=f"growth/{workload.name}-{scale:g}x",
        contenders=("specc",),
        scale=scale,
        chains=1,
        warmup=300,
        draws=100,
        seeds=1,
        cap=600,
    )


GROWTH = [
    resized(workload, scale)
    for workload in SPEED + CENTRING
    for scale in ((0.01, 1, 10) if workload.name == "every_each" else (1, 10))
]


def gallery() -> list[Workload]:
    """With the defaults of `specc fit`."""
    plain = Workload("", "", GALLERY, ("specc", "unoptimised"), chains=4, warmup=1000, draws=1000, enough=6)
    specs = sorted(GALLERY.glob("*.cog"))
    return [
        replace(plain, name=f"gallery/{spec.stem}", title=spec.stem, spec=spec, funnels=_FUNNELS.get(spec.stem, ()))
        for spec in specs
    ]


def all_workloads() -> list[Workload]:
    return [*SPEED, *CENTRING, FIRST_RUN, *GROWTH, *gallery()]
