"""What another compiler printed after each of its passes, read as a trace.

A dump is only text, so all that our journal would say is inferred. `files` and `chunks` index the text,
`passes` makes steps of it, `reader` and `values` read a chunk by its shape, `nesting` sets a function in its
module, `matching` and `identities` tell which op is which, and `ops` and `diff` make what the views draw.
"""
