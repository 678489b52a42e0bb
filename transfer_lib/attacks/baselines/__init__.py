"""Survey section 3: the baselines."""
