"""Questions that passes ask about the IR, without changing it."""
