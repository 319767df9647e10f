"""The text and the tables of a PDF, which itself only says where each letter and line is drawn."""
