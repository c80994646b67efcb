"""Back ends: each translates the lowest level of our IR, one op at a time, into the input of a code generator."""
