"""The same table, cut up with a regex and converted by parse_rows. Run: python with_regex.py"""

import re
from pathlib import Path

import siftwell

SCHEMA = ["id", "floor", "area", "rooms", "orientation", "price", "status", "www"]


def read_flats(html):
    rows = re.findall('<tr class="butas">' + "<td>(.*?)</td>" * len(SCHEMA), html)
    return siftwell.parse_rows(SCHEMA, rows, base_url="https://example.com/butai/")


if __name__ == "__main__":
    flats = read_flats(Path(__file__).with_name("prices.html").read_text(encoding="utf-8"))
    for flat in flats:
        print(flat)
