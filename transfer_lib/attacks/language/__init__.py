"""Survey section 5.2: text, topics and speech."""
