"""Inputs and models beyond image classification, as the engine and the methods meet them."""
