"""Image sets: reading, labelling and storing them."""
