"""A fair table: methods against victims, at equal cost."""
