"""Grade a folder of hand-ins: `hand_ins` finds them, `running` has a `worker` run each, `sheet` is the CSV.

A hand-in is a program, and runs with all the rights of whoever grades it. Its own process and folder keep
one learner's accident from another's grade. They are no sandbox.
"""
