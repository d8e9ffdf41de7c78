"""One page that plays the recording beside it. It needs no other file and no network."""

from html import escape
from importlib.resources import files
from string import Template
from urllib.parse import quote

from asr_runtime.text.scripts import is_right_to_left
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers.paragraphs import LINE, Placed, clock, paragraphs
from asr_runtime.transcript.writers.text import label, one_line


def to_html(transcript: Transcript, title: str) -> str:
    template = Template(files(__package__).joinpath("web_page.html").read_text("utf-8"))
    # Always a relative path, so that an edited `source` cannot make the page call another host.
    path = quote(transcript.source or "", errors="replace")
    return template.substitute(
        language=escape(one_line(transcript.language or "")),
        title=escape(title),
        source=path and f' src="./{path}"',
        paragraphs="\n".join(map(_paragraph, paragraphs(transcript))),
    )


def _paragraph(words: list[Placed]) -> str:
    start, name = words[0].word.start, escape(label(words[0].speaker).strip())
    heading = f'<button value="{start:.3f}">{clock(start)}</button> ' + (name and f"<b>{name}</b> ")
    # A browser would go by the first letter, which is that of the speaker's name.
    direction = "rtl" if is_right_to_left("".join(each.word.text for each in words)) else "ltr"
    return f'<p dir="{direction}">{heading}{"".join(map(_word, words))}</p>'


def _word(placed: Placed) -> str:
    gap, word = placed.gap, placed.word
    tag, hint = "mark" if word.doubtful else "span", ""
    if word.doubtful and word.alternative:
        hint = f' title="Or: {escape(one_line(word.alternative).strip())}"'
    element = f'<{tag} data-start="{word.start:.3f}"{hint}>{escape(word.text)}</{tag}>'
    return ("<br>\n" if gap == LINE else gap) + element
