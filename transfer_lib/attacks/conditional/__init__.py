"""Survey section 4.2: one generator for many targets."""
