"""The parts of PCA-FCM: clusters that have directions, and the ways to find them."""
