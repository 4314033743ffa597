"""Text normalization that ignores width, ligatures and Chinese script."""

import re
import unicodedata

import opencc

from pkb.common.text.language import CJK

# Increment it with any change to `normalize_text`, whose output is the embedding model's input.
NORMALIZATION_VERSION = "1"

_CJK_CHARACTER = re.compile(f"[{CJK}]")
# Pasted text often contains soft hyphens and zero-width characters. OpenCC truncates at a NUL.
INVISIBLE = "\0\u00ad\u200b-\u200d\u2060\ufeff"
_INVISIBLE_CHARACTER = re.compile(f"[{INVISIBLE}]")
# Full-width punctuation is standard in Chinese, and models perform better if it is kept.
_BETWEEN_CHINESE_PUNCTUATION = re.compile("[^，：；？！（）…]+")

_simplifier = opencc.OpenCC("t2s")


def normalize_text(text: str) -> str:
    """Return `text` in NFKC form and simplified Chinese, without invisible characters."""
    if text.isascii():
        return text
    text = _INVISIBLE_CHARACTER.sub("", text)
    text = _BETWEEN_CHINESE_PUNCTUATION.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return str(_simplifier.convert(text)) if _CJK_CHARACTER.search(text) else text
