"""The language's functions as branch-free arithmetic on lanes, each with its derivative."""
