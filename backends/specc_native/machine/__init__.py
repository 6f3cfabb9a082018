"""Arithmetic as a graph, functions as LLVM text, and that text as machine code. Nothing here knows about models."""
