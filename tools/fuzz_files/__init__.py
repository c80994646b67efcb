"""A mutation fuzzer for all that irexplorer reads: MLIR text, saved programs and traces, and arrays.

    python -m tools.fuzz_files --count 100000 --keep found    # saves an input for each kind of fault
    python -m tools.fuzz_files --replay found/*.case          # tries those again

An input must be accepted, or refused with an `ix.Error` that is not an internal one. Input number `n` depends
only on `n`, the files under tests/files and the compiler, so a run can be repeated.
"""
