"""`enface NAME`: each module here holds a function of its own name, which is the command."""
