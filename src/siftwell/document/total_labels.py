"""How the total rows and notes of a table start. Totals are matched against folded text."""

import re

TOTAL_WORDS = """
    total totals totale totaal totalt totaux subtotal subtotals sub-total sous-total grand.total overall
    sum summa summe gesamt insgesamt gesamtsumme zwischensumme average averages vidurkis viso is.viso
    bendra.suma kopa pavisam.kopa razem suma lacznie ogolem итого всего celkem kokku yhteensa osszesen
    toplam 合計 合计 总计""".split()  # noqa: SIM905 (folded, with a dot for a space)
TOTAL = re.compile(rf"(?:{'|'.join(TOTAL_WORDS)})(?!\w)")
# Unlike "Total Recall" and "Average high", these start no record's name.
PLAIN_TOTAL = re.compile(r"is viso|итого|zwischensumme|sub-?total|sous-total|grand total|totals? for\b")
# "* net", "1) estimated", "Source: census", or a sentence.
NOTE = re.compile(r"[*†©(\[]|\d\)|[^\W\d][\w ]{1,20}:|(\S+\s+){8}")
