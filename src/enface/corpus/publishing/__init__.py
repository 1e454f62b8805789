"""The last step: the decisions as an index, and as lists that are published all or none."""
