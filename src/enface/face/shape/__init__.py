"""The face model, the robust fit of Algorithm 1 and the dynamic filter of Algorithm 2."""
