import csv
import os

from siftwell.document import Document, visible_text


def test_the_demo_leaves_a_recipe_rows_and_a_report_and_keeps_the_users_edits(cli, tmp_path, site):
    folder = tmp_path / "siftwell-demo"

    def rows(name):
        with (folder / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def report(selector):
        return visible_text(Document((folder / "bicycles.report.html").read_bytes()).select(selector)[0])

    done = cli("demo", env=os.environ | {"http_proxy": site.url})
    assert done.returncode == 0 and not site.hits
    assert "bicycles.report.html" in done.stderr
    assert (len(rows("bicycles.csv")), len(rows("bicycles.rejected.csv"))) == (55, 5)
    assert report("#verdict h2") == "This run can be trusted"

    recipe = folder / "bicycles.toml"
    recipe.write_text(recipe.read_text("utf-8").replace("# extras =", "extras ="), "utf-8")
    assert cli("demo").returncode == 0
    assert "extras" in rows("bicycles.csv")[0]
    assert "No record was added, removed or changed" in report("#changes")
