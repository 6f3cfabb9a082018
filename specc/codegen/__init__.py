"""What the backends' printers share."""

from specc.codegen.arrays import ArrayPrinter, Library, tuple_text
from specc.codegen.labelling import labels_remark
from specc.codegen.layout import laid_out
from specc.codegen.names import Names
from specc.codegen.numpy_steps import NUMPY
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
from specc.codegen.readable_arrays import ReadableArrays
from specc.codegen.readable_functions import Randomness
from specc.codegen.readable_model import (
    PAIR,
    ReadableModel,
    can_predict,
    from_zero,
    is_rating,
    is_timed,
    listed,
    sites_of,
    whole_axes,
)
from specc.codegen.writer import ATOM, TUNED, WIDTH, Code, Writer, quoted
