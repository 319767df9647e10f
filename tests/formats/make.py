"""Writes one format's test data. Run it with the release that has that format, from the tests folder:

PYTHONPATH=RELEASE/src:. python formats/make.py formats/1
"""

import gzip
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import old_shop
from loopback import Site

import siftwell
import siftwell.testing


def main(folder):
    with Site() as site, TemporaryDirectory() as name:
        old_shop.serve(site)
        work, through = Path(name), {"proxy": site.url}
        for title, recipe in old_shop.RECIPES.items():
            for _ in range(2):
                siftwell.run(
                    recipe, work / f"{title}.siftwell", output=folder / f"{title}-{{name}}.jsonl", **through
                )
            siftwell.run(recipe, work / f"{title}-paused.siftwell", max_pages=3, **through)
        siftwell.run(old_shop.SPELLINGS, work / "spellings.siftwell", **through)
        siftwell.run(old_shop.SPELLINGS, work / "spellings-paused.siftwell", max_pages=5, **through)
        siftwell.testing.snapshot(old_shop.CARDS, work / "cards.siftwell", to=folder / "fixtures")
        old_shop.Titles(old_shop.URL, "/list", work / "scraper.siftwell", delay=0, **through).crawl(
            max_pages=3
        )
        crawler = siftwell.SiteCrawler(
            old_shop.URL, "/list", work / "crawler.siftwell", 0, concurrency=1, **through
        )
        seen = []
        for page in crawler:
            if len(seen) == 3:
                break
            seen.append(page.url)
        crawler.save_state(folder / "crawler.json")
        (folder / "crawler-seen.txt").write_text("\n".join(seen) + "\n")
        for state in work.glob("*.siftwell"):
            (folder / f"{state.name}.gz").write_bytes(gzip.compress(state.read_bytes(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
