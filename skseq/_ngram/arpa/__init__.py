"""ARPA files, the text format that language-model toolkits share: tables go in and come out.

Read `writer` first, which shows the format. `reader` also takes the looser files of other tools.
"""
