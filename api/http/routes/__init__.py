"""The routes, a file to a subject."""
