"""The passes that only a GPU needs: its schedules, shared memory, threads and barriers.

Start with `schedule`, which chooses the tiles, and `apply_schedule`, which makes them.
"""
