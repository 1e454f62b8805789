"""The solvers, which take detail from the aligned gallery."""
