"""The measured process. It takes its job from the working folder, and leaves there a file for each seed."""

import pickle
import re
import resource
from pathlib import Path
from time import process_time


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return process_time() + children.ru_utime + children.ru_stime


def peak_megabytes() -> float:
    """Of the largest process. This one's `ru_maxrss` would start at its parent's."""
    own = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    return max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) * 1024 / 1e6


def _leave(name: str, value: object) -> None:
    Path("partial").write_bytes(pickle.dumps(value))
    Path("partial").rename(name)


def main() -> None:
    job, seeds, enough = pickle.loads(Path("job").read_bytes())
    compile_model = job.module.load(job)
    loaded = cpu_seconds()
    _leave("loaded", None)
    sample = compile_model()
    ready = cpu_seconds()
    for seed in seeds:
        began = cpu_seconds()
        fitted = sample(seed)
        taken = cpu_seconds() - began
        seconds = {"compile": ready - loaded, "sample": taken, "process": ready + taken} | fitted.seconds
        _leave(f"{seed}.seed", (fitted, seconds, peak_megabytes()))
        if cpu_seconds() - ready >= enough:
            break


if __name__ == "__main__":
    main()
