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
