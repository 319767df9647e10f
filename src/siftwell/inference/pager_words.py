"""What the links of a pager say and are called. The words are folded: in lower case, with no accents."""

import re

from siftwell.steps.onward import NEXT_WORDS
from siftwell.values import fold

HINTS = ("aria-label", "title", "alt")  # the attributes in which a link with no words has some
NAMING = ("class", "id", "data-testid", "rel", "src", "aria-current")
# A blog goes on to its older posts.
_OLDER = re.compile(
    r"\b(?:older|earlier|altere\w*|ancien\w*|antigu[ao]s|antig[ao]s|vecchi|oudere?|[aæe]ldre|vanhemm\w+|starsi|starsze"
    r"|senesni|vecak\w+|regebbi|старые|παλαιοτερ\w+|(?:previous|past) (?:posts|entries|articles)"
    r"|(?:entradas|articulos) anteriores|articoli (?:precedenti|meno recenti)"
    r"|предыдущие (?:записи|посты|статьи)"
    r"|(?:articles|billets|messages) precedents|fruhere\w*|tidigare|wczesniejsze|eski)\b"
    r"|過去の|古い投稿|[较較][早旧舊]"
)
_MORE = re.compile(r"(?:(?:load|show|view|see) )?more(?: (?:results|posts|items|products|articles))?")
_BACK = re.compile(
    r"\b(?:prev\w*|newer|back|first|last|zuruck|vorherige\w*|neuere\w*|erste|letzte|ende?$|precedent\w*|derni\w+"
    r"|recent\w*|reciente\w*|anterior|ultim[ao]|vorige|laatste|poprzedni\w*|ostatni\w*|nowsze|predchozi|novejsi"
    r"|posledni|atgal|paskutinis|ieprieks\w+|пред\w*|назад|последн\w+|конец)\b|上一?[页頁]|[尾末首]页|前へ|이전"
)
ARROW = re.compile("-*[>›→⟩❯▶►▸〉＞⇒➔»≫⟫]+")
NAMED_NEXT = re.compile(
    r"(?<!/_)next|older|forward|(?:chevron|angle|arrow|caret)[-_]?right|right[-_]?arrow", re.I
)
NAMED_BACK = re.compile(r"prev(?!iew|ent)|last(?![-_]?(?:child|item))|first|disabled|newer", re.I)
NAMED_PAGER = re.compile(r"pag(?:in|er|es|e[-_]?(?:n[au]|li))|nav-links", re.I)
OTHER = re.compile(
    r"\bnext (?:topic|thread|story|product|item|image|photo|day|week|month|year)\b"
    r"|carousel|slide|swiper|slick|owl-|gallery|lightbox|calendar|datepicker|comment",
    re.I,
)
NAMED_CURRENT = re.compile(r"current|active|selected|this|\bcur\b|\bon\b|(?:^| )(?:page|true) *$", re.I)


def says_next(text: str) -> bool:
    return bool(NEXT_WORDS.search(folded := fold(text)) or _OLDER.search(folded))


def says_back(text: str) -> bool:
    return bool(_BACK.search(fold(text)))


def says_more(text: str) -> bool:
    return bool(_MORE.fullmatch(fold(text).strip(" .…»›>")))
