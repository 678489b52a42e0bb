"""What some methods learn before they attack."""
