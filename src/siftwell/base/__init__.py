"""Small pieces that every layer uses: columns, URLs, ordering, decompression and terminal text."""
