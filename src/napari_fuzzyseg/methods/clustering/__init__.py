"""What the clustering methods share: the iteration loop, starting centres and the choice of k."""
