"""The one attack loop, and the kinds of part that plug into it."""
