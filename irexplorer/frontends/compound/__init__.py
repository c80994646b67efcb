"""What several front ends need and StableHLO has no one op for, as plain functions of a builder."""
