"""Grade a folder of hand-ins: `unpacking` lists its files, `hand_ins` says whose they are, `running` has a
`worker` run each, and `sheet` is the CSV.

A hand-in is a program, and runs with all the rights of whoever grades it. Its own process and folder keep
one learner's accident from another's grade. They are no sandbox.
"""
