"""A front, for a terminal and as a page. A point's number is its index in `plans`, wherever it is shown."""
