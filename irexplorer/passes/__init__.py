"""The passes, a folder for each phase. `pipeline` puts them in order.

Start there, and then read a phase's `__init__.py`, which lists its steps with the reason for each place.
`common`, `complex_numbers` and `transform` are no phases: they hold what phases call on.
"""
