"""Scripts, language codes, text files, and tokens as text."""
