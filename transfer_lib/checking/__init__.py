"""The contracts that every method keeps, for built-in methods and for yours."""
