"""What a program costs: counted (`plan`, `memory`) or measured (`profile`, `benchmark`).

Start with `sites`, the dispatches, copies and fills to which every cost is charged.
"""
