"""Bytes in and out.

Read ``files`` first: it turns a path into numbered lines, and writes files whole or not at all.
``formats`` knows what the lines of each format look like. ``text_table`` renders results, and
``progress`` keeps a bar moving.
"""
