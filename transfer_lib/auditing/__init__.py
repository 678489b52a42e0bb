"""How exposed one model is, by what its attacker knows."""
