"""A WebForms search. It checks each post's view state, and keeps the search in one session for all."""

import itertools
from urllib.parse import parse_qsl

PER_PAGE, PAGES = 2, 4


class Search:
    def __init__(self):
        self.year = None
        self.states = set()
        self._counter = itertools.count()

    def __call__(self, hit):
        if hit.method == "GET":
            return self._page("")
        sent = dict(parse_qsl(hit.body.decode()))
        assert sent["__VIEWSTATE"] in self.states
        if "ctl00$go" in sent:
            self.year = sent["ctl00$year"]
            return self._page(self._results(1))
        assert sent["__EVENTTARGET"] == "ctl00$grid"
        return self._page(self._results(int(sent["__EVENTARGUMENT"].removeprefix("Page$"))))

    def _results(self, number):
        rows = "".join(
            f"<tr class=case><td>{self.year}-{n}<td>Case {n}"
            for n in range((number - 1) * PER_PAGE, number * PER_PAGE)
        )
        near = [n for n in range(max(1, number - 2), min(PAGES, number + 2) + 1) if n != number]
        pager = "".join(
            f"""<a href="javascript:__doPostBack('ctl00$grid','Page${n}')">{n}</a>""" for n in near
        )
        return f'<table id="results"><tr><th>Case<th>Title{rows}</table><p class="pager">{pager}</p>'

    def _page(self, results):
        self.states.add(state := f"/wE+{next(self._counter)}=")
        return (
            '<title>Cases</title><form method="post" action="./Search.aspx">'
            f'<input type="hidden" name="__VIEWSTATE" value="{state}"><input type="hidden" '
            'name="__EVENTTARGET">'
            '<input name="ctl00$year"><input type="submit" name="ctl00$clear" value="Clear">'
            f'<input type="submit" name="ctl00$go" value="Search">{results}</form>'
        )


def cases(*years):
    return [f"{year}-{n}" for year in years for n in range(PER_PAGE * PAGES)]
