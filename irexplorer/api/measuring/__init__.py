"""Running a program to time it: whole calls (`timing`), each command (`profiling`), a device (`roofs`).

Start with `benchmarking`, which uses all three. What they find is data of `trace.performance`.
"""
