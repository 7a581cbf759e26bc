"""Relaxations of a `Problem`. Each proves a bound, and says what room is worth."""
