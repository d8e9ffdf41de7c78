"""Gives Chinese and Japanese their own marks, and the full stops that a model leaves out."""

import re
from collections.abc import Sequence
from dataclasses import replace

from asr_runtime.transcript import Word

LETTER = "[\u3041-\u30ff\u3400-\u9fff]"
OPEN_END = re.compile(f"{LETTER}$")
ASCII_MARK = re.compile(rf"(?<={LETTER})(?:[,?!:;]|\.(?![A-Za-z0-9.]))")
MARKS = {",": "\uff0c", ".": "\u3002", "?": "\uff1f", "!": "\uff01", ":": "\uff1a", ";": "\uff1b"}
JAPANESE_MARKS = MARKS | {",": "\u3001"}
# After these, a pause ends a sentence. After others, only the end of the speech does.
ENDINGS = {
    "ja": re.compile(
        "(?:です|ます|ません|でした|ました|ましょう|でしょう|ください)[かねよ]?$|[たいるだ][かねよ]$"
    ),
    "zh": re.compile("[了吧啊呢吗嗎]$"),
}
LEADS_ON = {
    "ja": re.compile("(?:[はがをにでとのもてやへしば]|けど|から|たら|あの|えー)$"),
    "zh": re.compile(
        "(?:[和与與跟及或而在是把被从從对對]|因为|因為|所以|但是|然后|然後|如果|那个|那個)$"
    ),
}
QUESTION = re.compile(r"[吗嗎]$|(?:什么|什麼|哪里|哪裡|谁|誰)\w{0,2}$")
PAUSE = 0.25  # Seconds.
CONTEXT = 6  # Words, which are mostly single characters.


def with_own_marks(words: Sequence[Word], language: str, *, ends_utterance: bool) -> list[Word]:
    marks, written = JAPANESE_MARKS if language == "ja" else MARKS, list[Word]()
    for word, following in zip(words, [*words[1:], None], strict=False):
        before = "".join(each.text for each in written[-CONTEXT:])
        own = word.text.lstrip(" ") if before.endswith((*marks.values(),)) else word.text
        whole = ASCII_MARK.sub(lambda mark: marks[mark[0]], before + own)
        is_paused = not following or following.start - word.end >= PAUSE
        is_over = not following and ends_utterance and not LEADS_ON[language].search(whole)
        if OPEN_END.search(whole) and (is_over or (is_paused and ENDINGS[language].search(whole))):
            whole += marks["?" if language == "zh" and QUESTION.search(whole) else "."]
        written.append(replace(word, text=whole[len(before) :]))
    return written
