"""Small pieces that every layer uses, such as a table's columns, facts about URLs and text for terminals."""
