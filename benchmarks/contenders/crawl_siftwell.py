"""The shop through each of siftwell's Python interfaces, with the state file on."""

import csv
import re
import sys

import siftwell

start, output, style = sys.argv[1:]
SETTINGS = {"state": "shop.siftwell", "delay": 0, "concurrency": 32}


def products(page):
    for item in page.select("article.product"):
        yield {
            "sku": item["data-sku"],
            "title": item.select_one("h1").text,
            "price": siftwell.parse_value("money", item.select_one(".price").text).amount,
            "stock": int(re.search(r"(\d+) available", item.select_one(".stock").text)[1]),
        }


class Shop(siftwell.WebScraper):
    def extract_data(self, page):
        return products(page)


if style == "run":
    siftwell.run("shop.toml", start=start, output=output, **SETTINGS)
elif style == "WebScraper":
    Shop(start, output=output, **SETTINGS).crawl()
else:
    with open(output, "w", newline="", encoding="utf-8") as file:  # noqa: PTH123
        writer = csv.DictWriter(file, ["sku", "title", "price", "stock"])
        writer.writeheader()
        for page in siftwell.SiteCrawler(start, **SETTINGS):
            writer.writerows(products(page))
