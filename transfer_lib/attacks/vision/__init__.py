"""Survey section 5.1: vision tasks other than classifying a photo."""
