"""From words to segments and a transcript. Nothing here calls a model."""
