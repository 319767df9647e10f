"""What a crawl does to see every item: it judges replies, walks listings again and splits searches."""
