"""Which replies and files are worth reading, judged before their content is at hand."""

import re
from collections.abc import Iterable

from msgspec import Struct

from siftwell.recipe.plan import RecordSet

_HTML = ("text/html", "application/xhtml+xml")
_MEDIA = ("image/", "audio/", "video/", "font/", "application/pdf")
_FILE_ENDINGS = (
    "7z aac apk avi avif bin bmp bz2 css deb dmg doc docx eot epub exe flac flv gif gz ico iso jar jpeg jpg"
    " m4a m4v mkv mov mp3 mp4 mpeg mpg msi odp ods odt ogg otf pdf png ppt pptx psd rar rpm rtf svg tar tgz"
    " tif tiff ttf wav webm webp whl wmv woff woff2 xls xlsx xz zip"
)
# Pages are often named after a file: /wiki/File:Map.png, /repo/blob/main/logo.svg.
_FILE = re.compile(rf"\.(?:{_FILE_ENDINGS.replace(' ', '|')})$", re.I)
_PAGE_ABOUT_FILE = re.compile(r"/(?:wiki|blob)/")


class Wanted(Struct, frozen=True):
    """HTML is always wanted. It can be pickled."""

    data: bool = False  # JSON and other text too

    def by_type(self, content_type: str | None) -> bool:
        """Whether to download a reply that came with this Content-Type."""
        kind = (content_type or "").lower()
        return not kind or kind.startswith(_HTML) or (self.data and not kind.startswith(_MEDIA))

    def by_name(self, path: str) -> bool:
        """Whether a link with this path is worth a request."""
        return not _FILE.search(path[-6:]) or bool(_PAGE_ABOUT_FILE.search(path))


HTML_ONLY = Wanted()
ANY_FORMAT = Wanted(data=True)  # all that some record set could read


def wanted_by(sets: Iterable[RecordSet], *, json: bool = False) -> Wanted:
    """What the record sets can read. With `json`, that is wanted in any case, for its links."""
    return Wanted(
        json
        or any(
            each.regex
            or (each.json and not each.script)
            or (each.detail and any(field.json for field in each.detail.fields))
            for each in sets
        )
    )
