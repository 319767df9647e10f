"""Which replies and files are worth reading, judged before their content is at hand."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from siftwell.base.patterns import lazy_regex
from siftwell.document.formats import HTML_TAGS, Format, declared_format, media_type_of, named_format
from siftwell.extraction.formats import formats_of
from siftwell.recipe.plan import RecordSet

_MEDIA = ("image/", "audio/", "video/", "font/")
_FILE_ENDINGS = frozenset(
    """7z aac apk avi avif bin bmp bz2 css deb dmg doc docx eot epub exe flac flv gif gz ico iso jar jpeg jpg
    m4a m4v mkv mov mp3 mp4 mpeg mpg msi odp ods odt ogg otf pdf png ppt pptx psd rar rpm rtf svg tar tgz
    tif tiff ttf wav webm webp whl wmv woff woff2 xls xlsx xz zip""".split()  # noqa: SIM905
)
# Pages are often named after a file: /wiki/File:Map.png, /repo/blob/main/logo.svg.
_PAGE_ABOUT_FILE = lazy_regex(r"/(?:wiki|blob)/")
_ELEMENT_NAME = lazy_regex(r"(?:^|(?<=[\s>+~,/|]))[A-Za-z_]\w*+(?![(-]|::)")
_NOT_NAMES = lazy_regex(r"\[[^\]]*\]|\"[^\"]*\"|'[^']*'")
_MARKUP = lazy_regex(r'(?<!\?)(?<!\?P)<|="')  # in a regex, where "(?P<name>" is none
_ALSO_USUAL_IN_XML = {"data", "link", "object"}


class Wanted(Struct, frozen=True):
    """The formats that a recipe is after. HTML always is. It is sent to worker processes."""

    formats: frozenset[Format] = frozenset()  # besides HTML

    def has(self, kind: Format | None) -> bool:
        return kind is Format.HTML or kind in self.formats

    @lru_cache(maxsize=256)  # noqa: B019  # there are few of these, and they are small
    def by_type(self, content_type: str | None) -> bool:
        """Whether to download a reply that came with this Content-Type.

        Servers often give one text format another's type, so a recipe that wants any takes them all.
        """
        media, declared = media_type_of(content_type), declared_format(content_type)
        if not media or (declared and (declared.is_page or declared.is_binary)):
            return not media or self.has(declared)
        return bool(self.formats) and not media.startswith(_MEDIA)

    def by_name(self, path: str) -> bool:
        """Whether a link with this path is worth a request."""
        _, dot, ending = path.rpartition(".")
        is_file = dot and ending.lower() in _FILE_ENDINGS and not _PAGE_ABOUT_FILE.search(path)
        return not is_file or self.has(named_format(path))


HTML_ONLY = Wanted()
ANY_FORMAT = Wanted(frozenset(Format) - {Format.HTML, Format.UNKNOWN})  # all that some record set could read


def wanted_by(sets: Iterable[RecordSet], *, json: bool = False) -> Wanted:
    """What the record sets are after. With `json`, that is wanted in any case, for its links."""
    formats = {Format.JSON} if json else set()
    for record_set in sets:
        formats |= _sought_by(record_set)
        if record_set.detail and any(field.json for field in record_set.detail.fields):
            formats.add(Format.JSON)
    return Wanted(frozenset(formats - {Format.HTML}))


def _sought_by(record_set: RecordSet) -> set[Format]:
    """The formats worth downloading for a set. One whose selectors name only HTML's tags wants no XML."""
    formats = set(formats_of(record_set))
    if record_set.regex:
        return {Format.JSON, Format.TEXT} | (set() if _MARKUP.search(record_set.regex) else {Format.PDF})
    if record_set.table is True or Format.HTML not in formats:
        return formats
    is_for_xml = (
        _names_xml(record_set.each)
        if record_set.each
        else Format.XML in formats
        and any(_names_xml(field.css or field.xpath or "") for field in record_set.fields)
    )
    return {Format.XML} if is_for_xml else set()


def _names_xml(selector: str) -> bool:
    """Whether it names an element that HTML lacks."""
    names = _ELEMENT_NAME.findall(_NOT_NAMES.sub("", selector))
    return any(name not in HTML_TAGS or name in _ALSO_USUAL_IN_XML for name in names)
