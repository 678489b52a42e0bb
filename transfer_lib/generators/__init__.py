"""Networks that make adversarial images in one forward pass, and their one trainer."""
