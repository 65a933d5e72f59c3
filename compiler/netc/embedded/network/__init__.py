"""What generated network classes are made of."""
