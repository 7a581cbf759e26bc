"""The pages that `berth serve` serves: plain ES modules under static/, and the data that only they need."""
