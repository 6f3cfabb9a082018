"""What an exported `run.py` samples with: the compiled stages, the data in their order, and their drivers."""

from base64 import b64encode
from pathlib import Path
from typing import Any

from specc.arrays import Points
from specc.codegen import to_json
from specc.ir import Program
from specc_native.nuts.program import sampler_text
from specc_native.pipeline import WIDTH, positions_of, translate

_COPIED = ("machine/jit.py", "kernel/running.py", "nuts/chains.py")


def exported_files(program: Program, inputs: dict[str, Any], starts: Points) -> dict[str, str]:
    files = {Path(path).name: (Path(__file__).parent / path).read_text("utf-8") for path in _COPIED}
    kernel = translate(program, inputs, WIDTH, lambda stage, text: files.update({f"{stage}.txt": text}))
    about = {
        "extents": kernel.extents,
        "starts": positions_of(program, starts),
        "dense_metric": program.dense_metric,
        "tables": b64encode(kernel.tables.tobytes()).decode(),
    }
    return files | {"kernel.ll": kernel.text, "sampler.ll": sampler_text(WIDTH), "kernel.json": to_json(about) + "\n"}
