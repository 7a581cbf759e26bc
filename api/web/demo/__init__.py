"""`berth demo --web`: a service with a temporary store, which it fills by really solving."""
