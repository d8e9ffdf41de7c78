"""From logits to text. Nothing here knows a family, a graph or audio."""
