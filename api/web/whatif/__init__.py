"""The data of the what-if form, and of its result."""
