"""A schedule of loops as one LLVM module and the tables that it reads, and that module at work."""
