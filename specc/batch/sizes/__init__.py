"""A design with more or fewer subjects, items or other levels, each of which repeats one that the file has."""

from specc.batch.sizes.resizing import SizeGrid, resize, size_grid, size_text
