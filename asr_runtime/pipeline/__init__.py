"""Takes spans through a model to finished segments."""
