import sys

from siftwell import WebScraper, parse_value


class BookScraper(WebScraper):
    def extract_data(self, page):
        if book := page.select_one("article.product_page"):
            facts = {row.select_one("th").text: row.select_one("td").text for row in book.select("tr")}
            price = parse_value("money", book.select_one(".price_color").text, locale="en-GB")
            yield {"title": book.select_one("h1").text, "upc": facts["UPC"], "price": price.amount,
                   "price_currency": price.currency, "stock": parse_value("integer", facts["Availability"]),
                   "stars": parse_value("integer", book.select_one(".star-rating")["class"].split()[-1]),
                   "category": page.select_one(".breadcrumb li:nth-child(3)").text}  # fmt: skip


site, delay = sys.argv[1:] or ("https://books.toscrape.com/", 1)
BookScraper(site, output="books.csv", delay=float(delay), follow=["li.next a", "h3 a"]).crawl()
