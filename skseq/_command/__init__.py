"""The ``skseq`` command: files or standard input go in, and a model, tags or scores come out.

Read ``main`` first. It has ``options`` parse the line, and calls ``run`` in one of ``compare``,
``train``, ``tag``, ``score`` and ``compile``. They read through ``source`` and ``batches``, use
models through ``models``, and write through ``console``.
"""
