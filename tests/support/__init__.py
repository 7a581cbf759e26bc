"""What tests share: builders, tiny random instances, and a brute force."""
