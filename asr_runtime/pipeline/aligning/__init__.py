"""Times a given text: a model listens, and the text is matched to what it heard."""
