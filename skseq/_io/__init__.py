"""Bytes in and out: ``files`` reads and writes them, and ``text_table`` renders results."""
