"""Speakers' labels."""

from string import ascii_uppercase


def speaker_label(index: int) -> str:
    """From 0: A to Z, and then AA, as a spreadsheet names its columns."""
    rounds, letter = divmod(index, len(ascii_uppercase))
    return (speaker_label(rounds - 1) if rounds else "") + ascii_uppercase[letter]
