"""Looking inside a model: tables go in, and things for people to read come out.

``trellis`` shows the work on one sentence, and ``reasons`` splits its score into parts.
``parameters`` goes to and from plain probabilities, and ``sampling`` draws sentences. Each can be
read alone.
"""
