"""From Python functions and models to StableHLO. Each front end is a table over the one `FunctionBuilder`."""
