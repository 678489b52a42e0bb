"""Survey section 3.1: input transformations."""
