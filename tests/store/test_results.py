import siftwell
from siftwell.jobs.runs import prune
from siftwell.store.state import StateFile


def test_runs_share_a_result_that_has_not_changed_until_the_last_of_them_goes(site, tmp_path, cli):
    path = tmp_path / "s.siftwell"
    recipe = {"crawl": {"start": site.url, "delay": 0}, "records": {"r": {"fields": {"name": "h1"}}}}

    def stored():
        with StateFile(path) as state:
            return state.db.execute("SELECT count(*) FROM page_results").fetchone()[0]

    for token, name in enumerate(["Jug", "Jug", "Mug"]):
        site.pages = {"/": f'<h1>Shop</h1><a href="/a">{token}</a>', "/a": f"<h1>{name}</h1><i>{token}</i>"}
        siftwell.run(recipe, path)
    assert stored() == 3
    assert '"Jug"' in cli("export", path, "--run", 2).stdout
    prune(str(path), keep=1, older_than=None)
    assert stored() == 2
    assert all(name in cli("export", path).stdout for name in ("Shop", "Mug"))
