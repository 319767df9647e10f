"""Pages built by JavaScript, rendered in Chromium.

A request gets a `Tab` of the `Chromium` process. A `Gate` decides which of the requests that its page makes
go out, and `Traffic` follows their replies. `Steps` waits, clicks and scrolls, and gives the HTML.
"""

from siftwell.fetch.browser.fetcher import BrowserFetcher

__all__ = ["BrowserFetcher"]
