"""Survey section 3.3: losses."""
