"""Survey section 3.2: optimisers."""
