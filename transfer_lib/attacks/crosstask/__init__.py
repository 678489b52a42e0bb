"""Survey section 5.3: made for one task, and used on another."""
