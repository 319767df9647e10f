import siftwell

BASE = "[records.goods.fields]\nname = '.name'\ncode = { css = '.code', type = 'shout' }\n"
SHOP = "# Our shop\nextends = 'base.toml'\n\n[records.goods]\neach = '.card'\n"
NAMES = ("Assam", "Earl Grey", "Oolong", "Sencha", "Rooibos")


def test_a_key_of_the_base_is_mended_in_the_recipe_that_extends_it(cli, tmp_path):
    page = "".join(
        f'<div class="card"><h2 class="name">{name}</h2><p class="code">t{number}x</p></div>'
        for number, name in enumerate(NAMES)
    )
    after = page.replace('"name"', '"title"').replace('"code"', '"ref"')
    files = {"base.toml": BASE, "shop.toml": SHOP, "old.html": page, "new.html": after}
    for name, text in (files | {"mine.py": "TYPES = {'shout': str.upper}"}).items():
        (tmp_path / name).write_text(text)
    done = cli("repair", "shop.toml", "--before", "old.html", "--after", "new.html", "--plugin", "mine.py")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(SHOP)
    (tmp_path / "mended.toml").write_text(done.stdout)
    mended = siftwell.Recipe.load(tmp_path / "mended.toml", types={"shout": str.upper})
    assert siftwell.extract(mended, after)[0][1] == {"name": "Earl Grey", "code": "T1X"}
    assert (tmp_path / "base.toml").read_text() == BASE
