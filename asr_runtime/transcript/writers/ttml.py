"""TTML, within the text profile of IMSC 1."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from asr_runtime.text.scripts import is_right_to_left
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers.cues import make_cues
from asr_runtime.transcript.writers.limits import Limits
from asr_runtime.transcript.writers.subtitles import stamp
from asr_runtime.transcript.writers.text import for_xml, one_line

TTML = "http://www.w3.org/ns/ttml"
ROOT = {
    "xmlns": TTML,
    "xmlns:tts": f"{TTML}#styling",
    "xmlns:ttp": f"{TTML}#parameter",
    "ttp:profile": f"{TTML}/profile/imsc1/text",
}
REGION = {
    "xml:id": "bottom",
    "tts:origin": "10% 10%",
    "tts:extent": "80% 80%",
    "tts:displayAlign": "after",
    "tts:textAlign": "center",
}
RIGHT_TO_LEFT = {"tts:direction": "rtl", "tts:unicodeBidi": "embed"}


def to_ttml(transcript: Transcript, limits: Limits) -> str:
    root = Element("tt", {**ROOT, "xml:lang": for_xml(one_line(transcript.language or ""))})
    SubElement(SubElement(SubElement(root, "head"), "layout"), "region", REGION)
    division = SubElement(SubElement(root, "body", region=REGION["xml:id"]), "div")
    cues = make_cues(transcript, limits)
    for cue in cues:
        SubElement(division, "p", begin=stamp(cue.start, "."), end=stamp(cue.end, "."))
    indent(root)  # Before the text, in which white space would show.
    for paragraph, cue in zip(division, cues, strict=True):
        first, *others = (for_xml(line.text) for line in cue.lines)
        paragraph.text = first
        paragraph.attrib |= RIGHT_TO_LEFT if is_right_to_left(cue.text) else {}
        for line in others:
            SubElement(paragraph, "br").tail = line
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
