import pytest

from siftwell.jobs.suggest import suggest


@pytest.mark.parametrize(
    ("archive", "page", "count", "name", "price"),
    [
        ("books", "site/index.html", 20, "title", 51.77),
        ("cars-lv", "pages/page1.html", 30, "title", 9000),
        ("flats-lt", "aruodas-butai.html", 25, "address", 202000),
        ("flats-lt", "aruodas-namai.html", 25, "address", 80000),
        ("flats-lt", "aruodas-mobile-butai.html", 25, "address", 183000),
    ],
)
def test_real_listings_give_their_items_with_no_examples(real_data, archive, page, count, name, price):
    preview = suggest(real_data(archive) / page)
    records = [
        dict(zip((one.name for one in preview.table.columns), row, strict=True)) for row in preview.rows
    ]
    assert len({record["link"] for record in records}) == len(records) == count
    assert all(record[name] and record["price"] for record in records)
    assert float(records[0]["price"]) == price
