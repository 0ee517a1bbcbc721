"""Odd but legal tool lists and results, and what real clients make of them."""
