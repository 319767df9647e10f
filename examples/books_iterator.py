"""Print each book as JSON. Run it again after any interruption, and it goes on."""

import json
import sys
from pathlib import Path

import siftwell

site, delay = sys.argv[1:] or ("https://books.toscrape.com/", 1)
recipe = siftwell.Recipe.load(Path(__file__).with_name("books.toml"))
follow = ["li.next a", "h3 a"]

for page in siftwell.SiteCrawler(site, state="pages.siftwell", delay=float(delay), follow=follow):
    books, rejected = siftwell.extract(recipe, page.body, url=page.url)
    for book in books:
        print(json.dumps(book, default=str))
    for rejection in rejected:
        print(rejection, file=sys.stderr)
