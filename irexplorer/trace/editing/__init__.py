"""Make a reader's edit of a step's text look like a pass: `matching` finds it, and `patching` applies it."""
