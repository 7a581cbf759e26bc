"""Installs Berth as a user would, away from the checkout, and tries it. Needs only the standard library."""
