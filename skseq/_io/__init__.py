"""Bytes in and out.

Read ``files`` first: it turns a path into numbered blocks of lines, and writes files whole or not
at all. ``text_file`` adds a look at the first lines, from which ``formats`` and ``headings`` tell
what kind of file it is. ``lines`` reads plain text, and ``text_table`` renders results.
"""
