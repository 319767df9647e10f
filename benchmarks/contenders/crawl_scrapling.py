"""Scrapling, tuned: quiet, on uvloop, and with the spider skipping the hrefs that it has seen."""

import csv
import logging
import sys

from price_parser import Price
from scrapling.spiders import Spider


class Shop(Spider):
    name = "shop"
    start_urls = [sys.argv[1]]
    concurrent_requests = 32
    logging_level = logging.ERROR
    seen = set()

    async def parse(self, response):
        for item in response.css("article.product"):
            yield {
                "sku": item.attrib["data-sku"],
                "title": item.css("h1::text").get(),
                "price": Price.fromstring(str(item.css(".price::text").get())).amount,
                "stock": int(item.css(".stock::text").re_first(r"(\d+) available")),
            }
        folder = response.url.rpartition("/")[0]
        for href in response._root.xpath("//a/@href", smart_strings=False):
            key = href if href.startswith("/") else (folder, href)
            if key not in self.seen and not href.startswith("mailto:"):
                self.seen.add(key)
                yield response.follow(href)


result = Shop().start(use_uvloop=True)
with open(sys.argv[2], "w", newline="", encoding="utf-8") as file:  # noqa: PTH123
    writer = csv.DictWriter(file, ["sku", "title", "price", "stock"])
    writer.writeheader()
    writer.writerows(result.items)
