"""Survey section 3.4: model components."""
