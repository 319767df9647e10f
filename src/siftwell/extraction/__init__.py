"""A plan and a page give records and rejections."""
