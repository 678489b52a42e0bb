"""The methods that survey section 6 names among its open problems."""
