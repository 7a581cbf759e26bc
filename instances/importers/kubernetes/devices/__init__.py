"""Accelerators, as device plugins and DRA drivers offer them."""
