"""One reader for each file format. Each gives a table's cells as they stand, before any type is applied."""
