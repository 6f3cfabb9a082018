"""Files or DataFrames in, validated and encoded columns out; and the way back.

`pairs`, `published` and `starter` each serve one command. They are imported by name, so that a fit does not load them.
"""

from specc.data.dataset import Levels, Settings, Sources, load_dataset
from specc.data.other_columns import other_columns
from specc.data.readers.paths import without_names
from specc.data.readers.sources import Source
from specc.data.spelling import same_spelling, sorted_labels
from specc.data.writing import row_origins, table_frame, write_csv
