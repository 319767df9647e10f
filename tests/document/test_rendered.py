import random

import pytest

from siftwell.document.rendered import MARK, join_views, parse_rendered, split_views

TAGS = "p div a b table tr td li ul form button select option h1 h2 svg title textarea noscript body x-card"


def page(body, head=""):
    return f"{MARK}<html><head>{head}</head><body>{body}</body></html>"


def tree(chance, depth=0):
    children = [
        tree(chance, depth + 1) if depth < 4 and chance.random() < 0.6 else chance.choice(["a<b", "\nc"])
        for _ in range(chance.randrange(4))
    ]
    return chance.choice(TAGS.split()), [
        each for at, each in enumerate(children) if at % 2 or type(each) is tuple
    ]


def written(node):
    if isinstance(node, str):
        return node.replace("<", "&lt;")
    return f"<{node[0]}>{''.join(map(written, node[1]))}</{node[0]}>"


def read(node):
    return (node.tag, list(map(read, node))) if hasattr(node, "tag") else node.data


def test_any_tree_is_read_back_as_it_was():
    chance = random.Random(1)
    for original in (tree(chance) for _ in range(300)):
        assert read(parse_rendered(page(written(original))).root[1][0]) == original


def test_scripts_comments_and_void_elements_keep_their_places():
    body = '<script>if (a<b) "<p>"</script><!-- <br> --><col span="2"><br>x<template><p>y</p></template>'
    root = parse_rendered(page(f"\n{body}", head="<div>z</div>"))
    assert root.select_one("script").text == 'if (a<b) "<p>"'
    assert [each.tag for each in root.select("body > *")] == ["script", "col", "br", "template"]
    assert root.select("p, br *") == []
    assert root.select_one("head > div").text == "z"
    assert root.select_one("col").source_line == 2


def test_only_what_changed_is_repeated():
    views = [
        page(f"<h1>Jugs</h1><ul><li>{a}</li><li>{b}</li></ul>", f"<title>{a}</title>")
        for a, b in ("AB", "CD")
    ]
    views[1] = views[1].replace("<body>", '<body class="busy">')
    root = parse_rendered(join_views(views))
    assert [each.text for each in root.select("h1, ul > li")] == ["Jugs", "A", "B", "C", "D"]
    assert len(root.select("ul")) == 1


def test_a_class_on_the_root_repeats_nothing():
    joined = join_views([page("<p>A</p>"), page("<p>B</p>").replace("<html>", '<html class="on">')])
    assert joined == page("<!--view 1--><p>A</p><!--/view--><!--view 2--><p>B</p><!--/view-->")


@pytest.mark.parametrize("seed", range(3))
def test_views_come_apart_as_they_were(seed):
    chance = random.Random(seed)
    for _ in range(100):
        around = f"<div>{written(tree(chance))}<ul>%s</ul>{written(tree(chance))}</div>"
        views = [page(around % "".join(written(tree(chance, 3)) for _ in range(n))) for n in (2, 3, 0)]
        joined = join_views(views)
        assert list(split_views(joined)) == views
        assert parse_rendered(joined).select_one("html > body").html.count("<!--view") == 3
