"""The ``skseq`` command: files or standard input go in, and a model, tags or scores come out.

Read ``main`` first. It has ``options`` parse the line, and calls a function in ``train``, ``tag``,
``score``, ``mix`` or ``compile``. They open files with ``inputs``, and use models through
``models``. Reading and spelling are left to ``datasets``.
"""
