"""What outlives a process: saved programs, their weights, and the cache of compilations.

Start with `files`, the archive that all of them are. `cache` finds one by the module (`module_identity`)
and by the compiler that made it (`own_code`).
"""
