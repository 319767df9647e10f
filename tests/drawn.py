"""Small PDF files, drawn from text and lines. Positions are in points from the top left of an A4 page."""

import zlib


def text(x, y, words, *, bold=False, size=10):
    escaped = words.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
    return f"BT /{'B' if bold else 'R'} {size} Tf {x} {842 - y} Td ({escaped}) Tj ET\n"


def rule(x0, y0, x1, y1):
    return f"{x0} {842 - y0} m {x1} {842 - y1} l S\n"


def rows(table, xs=(50, 220, 320), top=100, pitch=14, bold_first=False):
    """Text that only lines up."""
    return "".join(
        text(x + 3, top + pitch * number, cell, bold=bold_first and not number)
        for number, row in enumerate(table)
        for x, cell in zip(xs, row, strict=False)
        if cell
    )


def ruled(table, xs=(50, 220, 320, 420), top=100, pitch=30):
    """Cells with borders. A line break in a cell wraps it."""
    bottom = top + pitch * len(table)
    drawing = "".join(rule(x, top, x, bottom) for x in xs)
    drawing += "".join(rule(xs[0], y, xs[-1], y) for y in range(top, bottom + 1, pitch))
    for number, row in enumerate(table):
        for x, cell in zip(xs, row, strict=False):
            for line, words in enumerate(cell.splitlines()):
                drawing += text(x + 3, top + pitch * number + 12 + 12 * line, words)
    return drawing


SCAN = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q\n"


def pdf(*pages):
    font = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica{} /Encoding /WinAnsiEncoding >>"
    fonts = f"<< /Font << /R {font.format('')} /B {font.format('-Bold')} >> >>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    parts = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>".encode(),
    ]
    for page in pages:
        packed = zlib.compress(page.encode("cp1252"), 1)
        about = f"/MediaBox [0 0 595 842] /Resources {fonts} /Contents {len(parts) + 2} 0 R"
        parts.append(f"<< /Type /Page /Parent 2 0 R {about} >>".encode())
        parts.append(b"<< /Length %d /Filter /FlateDecode >>\nstream\n%s\nendstream" % (len(packed), packed))
    body, index = bytearray(b"%PDF-1.4\n"), b"0000000000 65535 f \n"
    for number, part in enumerate(parts, 1):
        index += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, part)
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (len(parts) + 1, len(body))
    return bytes(body + b"xref\n0 %d\n" % (len(parts) + 1) + index + trailer)
