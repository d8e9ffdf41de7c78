"""Language codes, as the models spell them, from what people type."""

import difflib
import re

from asr_runtime.errors import OptionError

_TABLE = """
    af:Afrikaans am:Amharic ar:Arabic as:Assamese az:Azerbaijani ba:Bashkir be:Belarusian
    bg:Bulgarian bn:Bengali bo:Tibetan br:Breton bs:Bosnian ca:Catalan cs:Czech cy:Welsh
    da:Danish de:German el:Greek en:English es:Spanish et:Estonian eu:Basque fa:Persian
    fi:Finnish fo:Faroese fr:French gl:Galician gu:Gujarati ha:Hausa haw:Hawaiian he:Hebrew
    hi:Hindi hr:Croatian ht:Haitian-Creole hu:Hungarian hy:Armenian id:Indonesian is:Icelandic
    it:Italian ja:Japanese jw:Javanese ka:Georgian kk:Kazakh km:Khmer kn:Kannada ko:Korean
    la:Latin lb:Luxembourgish ln:Lingala lo:Lao lt:Lithuanian lv:Latvian mg:Malagasy mi:Maori
    mk:Macedonian ml:Malayalam mn:Mongolian mr:Marathi ms:Malay mt:Maltese my:Myanmar ne:Nepali
    nl:Dutch nn:Nynorsk no:Norwegian oc:Occitan pa:Punjabi pl:Polish ps:Pashto pt:Portuguese
    ro:Romanian ru:Russian sa:Sanskrit sd:Sindhi si:Sinhala sk:Slovak sl:Slovenian sn:Shona
    so:Somali sq:Albanian sr:Serbian su:Sundanese sv:Swedish sw:Swahili ta:Tamil te:Telugu
    tg:Tajik th:Thai tk:Turkmen tl:Tagalog tr:Turkish tt:Tatar uk:Ukrainian ur:Urdu uz:Uzbek
    vi:Vietnamese yi:Yiddish yo:Yoruba yue:Cantonese zh:Chinese
"""
NAMES = {pair.split(":")[0]: pair.split(":")[1].replace("-", " ") for pair in _TABLE.split()}
# Rounded, with those who speak it as a second language. Any other has about a million or fewer.
_SPEAKERS = """
    en:1500 zh:1100 hi:600 es:550 ar:400 fr:300 bn:270 pt:260 ru:250 ur:230 id:200 de:130 ja:120
    pa:110 mr:100 te:95 tr:90 ta:85 yue:85 vi:85 tl:80 ko:80 fa:80 ha:80 sw:70 jw:70 it:65 gu:60
    th:60 am:55 kn:55 yo:45 my:40 pl:40 uk:40 ps:40 ml:35 uz:35 su:35 sd:30 ne:30 ms:30 nl:25
    ro:25 mg:25 so:25 az:25 as:25 ln:20 km:18 si:17 kk:17 af:17 el:13 hu:13 sv:13 ht:13 cs:12
    sr:10 tg:10 sn:10 ca:9 he:9 bg:8 sq:7 sk:7 tk:7 hr:6 da:6 fi:6 be:5 no:5 hy:5 mn:5 tt:5 lo:4
    ka:4 lt:3 bs:3 gl:3 sl:2 lv:2 mk:2
"""
MILLIONS_OF_SPEAKERS = dict.fromkeys(NAMES, 1) | {
    code: int(count) for code, count in (pair.split(":") for pair in _SPEAKERS.split())
}
# Other names, and the standard codes that differ from Whisper's.
ALIASES = {
    "burmese": "my",
    "castilian": "es",
    "farsi": "fa",
    "fil": "tl",
    "filipino": "tl",
    "flemish": "nl",
    "haitian": "ht",
    "iw": "he",
    "jv": "jw",
    "mandarin": "zh",
    "nb": "no",
    "panjabi": "pa",
    "sinhalese": "si",
    "valencian": "ca",
}
SIMPLIFIED, TRADITIONAL = "Hans", "Hant"
CHINESE = ("zh", "yue")
_SCRIPTS = {
    **dict.fromkeys(("hans", "cn", "sg", "my"), SIMPLIFIED),
    **dict.fromkeys(("hk", "mo"), f"{TRADITIONAL}-HK"),
    **dict.fromkeys(("hant", "tw"), TRADITIONAL),
}
_CODES = {name.lower(): code for code, name in NAMES.items()} | ALIASES
_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]{2,8})*(?:\.utf-?8)?")


def language_tag(text: str) -> str:
    """Its code, and after it the script where a tag such as zh-TW names one for Chinese."""
    code, parts = language_code(text), re.split(r"[-_.]", text.strip().lower())
    scripts = [script for part, script in _SCRIPTS.items() if part in parts and code in CHINESE]
    if "hant" in parts:  # A script outweighs a region.
        scripts = [script for script in scripts if script != SIMPLIFIED]
    return "-".join([code, *scripts[:1]])


def language_code(text: str) -> str:
    """From a code, a tag such as pt-BR, or an English name, in any case."""
    typed = text.strip().lower() if isinstance(text, str) else ""
    if typed in _CODES:
        return _CODES[typed]
    if tag := _TAG.fullmatch(typed):
        return ALIASES.get(tag[1], tag[1])
    close = difflib.get_close_matches(typed, _CODES, n=1, cutoff=0.75)
    hint = (
        f"did you mean '{close[0]}'?"
        if close
        else "use a code such as 'en' or a name such as 'german'"
    )
    raise OptionError(f"unknown language {text!r}; {hint}")
