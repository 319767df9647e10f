"""Read study cards from a saved page. Run: python study_cards.py"""

from pathlib import Path

import siftwell

RECIPE = siftwell.Recipe.load(Path(__file__).with_name("recipe.toml"))


def extract_sessions(html):
    """Return (records, rejected). Every card is in one of the two."""
    return siftwell.extract(RECIPE, html)


if __name__ == "__main__":
    records, rejected = extract_sessions(Path(__file__).with_name("sessions.html").read_bytes())
    for record in records:
        print(record)
    for rejection in rejected:
        print(f"card {rejection.item}: {rejection.reason} ({rejection.detail})")
