"""The intermediate representation: what a spec means, with every dimension named.

Expression nodes are used through their own module, as in `from specc.ir import expr as e`.
"""

from specc.ir.angles import Response, is_angle, response_to_turn, wrapping_angles
from specc.ir.calls import BASIC_DRAWS, MOST_ATTEMPTS, Apply, NamedFunction, Noise, OwnDist, OwnFamily, without_calls
from specc.ir.chains import Chain
from specc.ir.dataset import Dataset, Rows, SetAside
from specc.ir.families import FAMILIES, LEVEL_INTERVAL, SUM_TOLERANCE, Coding, Domain, Event, written_name
from specc.ir.functions import FUNCTIONS, OPERATORS
from specc.ir.groups import group_effects
from specc.ir.latents.blocks import LatentBlock, latent_blocks, state_values
from specc.ir.latents.change_points import ChangePoint, Threshold
from specc.ir.missing import ALWAYS, NEVER, MissingCells, anywhere, branch, counted, either, unrecorded
from specc.ir.model import (
    Column,
    Constant,
    DefCall,
    Define,
    Dependence,
    Dim,
    LabelUse,
    Model,
    Observe,
    Prior,
    Recur,
    State,
    Statement,
    Stochastic,
    Table,
    added_header,
    term_roots,
)
from specc.ir.names import FreshNames, fold_label, ordinal, variable_of
from specc.ir.points import as_called, beside_points, chosen, on_point, sides, with_extra_zeros
from specc.ir.printer import figure, label_at, number, quoted_expr, show
from specc.ir.program import (
    Caution,
    Coordinates,
    Derive,
    Dialect,
    Drawn,
    Folder,
    Idioms,
    Input,
    Note,
    Observed,
    Parameter,
    Program,
    Readable,
    Require,
    Role,
    RowLoop,
    Scan,
    ScanState,
    Step,
    Term,
)
from specc.ir.ranges import Range, Ranges, hull, model_ranges, spells_infinity
from specc.ir.simplify import bare, constant, reduce_all, simplify
from specc.ir.supports import support
from specc.ir.traverse import bottom_up, map_children, map_expressions, refs, substitute, walk
