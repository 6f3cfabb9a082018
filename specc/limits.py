"""Sizes past which input is refused. All are far above real use; docs/limits.md lists them."""

SPEC_BYTES = 200_000  # with all that it extends and uses
SPEC_FILES = 50  # of one spec, its own included
OUTDATED_STATEMENTS = 25  # of a base, that a variant does not need and that no longer make sense in it
NESTING = 150  # depth of one expression, after `def`s are inlined
EXPRESSION_NODES = 20_000  # size of one expression, after `def`s are inlined
PROGRAM_NODES = 200_000  # size of one expression while it is being compiled
ARRAY_CELLS = 50_000_000  # cells of any one value, summed-out states included
PARAMETERS = 1_000_000
DATA_BYTES = 500_000_000  # one data file, unpacked
R_BYTES = 100_000_000  # one file of R, unpacked; each of its texts takes far more room when it is read
HEADER_LINES = 100  # a data file's header is among its first lines
FILE_COLUMNS = 100_000  # of one wide column, or of a file whose rows name their own
PAIRS = 2_000_000  # made by `specc pairs`
STORED_CELLS = 5_000_000  # draws times cells of one derived value; a larger one is computed on demand, not saved
DRAWN_CELLS = 1_000_000_000  # chains times draws times parameters of one fit
INLINED_NODES = 100_000  # size of all inlined `def`s in one spec
DEFINITION_DEPTH = 240  # depth of one expression, followed through the definitions that it names
NUMBERED_LABELS = 1_000_000  # labels of all the `dim k = 3` statements in one spec
DIMENSIONS = 12  # of any one value
FIXED_AMONG = 2000  # elements of a parameter of which only some are fixed
DESIGN_COLUMNS = 1000  # of all of a spec's regressions, their groupings' included
KNOTS = 100  # of one smooth
CHAINS = 256
GUESSED_COUNTS = 2000  # range of a count outcome that still gets an accuracy
FITS = 1_000_000  # of one `recover` or `crossval`
CONDITION_CELLS = 100  # elements of one `recover --expr`
DESIGNS = 100  # sizes in one `recover`
DESIGN_ROWS = 2_000_000  # of a table that `recover --size` has grown; a wide column counts each of its cells
MEANS = 5000  # means, or pairs, of one `specc means`
MEANS_WORK = 500_000_000  # rows times cells of the grid times operations, for one draw
OPTIMIZED = 2000  # parameters that one `optimize` estimates together
STARTS = 10_000  # of one `optimize`
PANELS = 48  # that one figure draws for `--panel`
PLOTTED_CELLS = 20_000  # groups of one `--stat`, time course or quantile plot
STATISTIC_GROUPS = 1000  # of rows, in each of which a `--stat` such as `sd(rt, trial)` is worked out anew
FIGURE_INCHES = 30  # each way, of a figure's `--size`
