"""Back ends: each translates the lowest level of our IR, op by op, for a code generator."""
