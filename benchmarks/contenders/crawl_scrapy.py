"""Scrapy, tuned: quiet, and with the spider skipping the hrefs that it has seen."""

import sys

import scrapy
from price_parser import Price
from scrapy.crawler import CrawlerProcess


class Shop(scrapy.Spider):
    name = "shop"
    start_urls = [sys.argv[1]]
    seen = set()

    def parse(self, response):
        for item in response.css("article.product"):
            yield {
                "sku": item.attrib["data-sku"],
                "title": item.css("h1::text").get(),
                "price": Price.fromstring(item.css(".price::text").get()).amount,
                "stock": int(item.css(".stock::text").re_first(r"(\d+) available")),
            }
        folder = response.url.rpartition("/")[0]
        for href in response.xpath("//a/@href").getall():
            key = href if href.startswith("/") else (folder, href)
            if key not in self.seen and not href.startswith("mailto:"):
                self.seen.add(key)
                yield response.follow(href)


settings = {
    "CONCURRENT_REQUESTS": 32,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
    "DOWNLOAD_DELAY": 0,
    "LOG_LEVEL": "ERROR",
    "TELNETCONSOLE_ENABLED": False,
    "FEEDS": {sys.argv[2]: {"format": "csv"}},
}
process = CrawlerProcess(settings)
process.crawl(Shop)
process.start()
