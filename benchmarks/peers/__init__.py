"""Other ways to place the same jobs. They know the core of the model, and Berth's checker judges their plans."""
