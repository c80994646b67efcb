"""Complex numbers, from StableHLO down to pairs of floats. Only a program that has any imports this."""
