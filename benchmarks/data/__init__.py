"""The test recordings, and those that are made from them."""
