"""The experiment of "Beware of Fragmentation" (Weng et al., USENIX ATC 2023): pods arrive until a cluster is full."""
