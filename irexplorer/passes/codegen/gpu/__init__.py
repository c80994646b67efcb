"""The passes that only a GPU needs: its schedules, shared memory, threads and barriers."""
