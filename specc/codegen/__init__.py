"""What the backends' printers share."""

from specc.codegen.arrays import Library, tuple_text
from specc.codegen.layout import laid_out
from specc.codegen.names import Names
from specc.codegen.preparation import (
    emit_preparation,
    model_dims,
    numpy_function,
    prepared_inputs,
    raw_data,
    run_module,
    to_json,
)
from specc.codegen.python_model import ArrayModel, PythonModel
from specc.codegen.writer import ATOM, TUNED, WIDTH, Code, Writer
