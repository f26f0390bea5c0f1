"""From raw text to sentences of tagged words, split as a treebank splits them.

Read ``tagger`` first, and then ``model``, which runs these steps:

    texts → characters → tokens → sentences → contractions → words → tags

The three middle steps each ask a ``decider``, which is a CRF with two labels. Its features are
``keys`` of the ``spelling`` around a place, and what the ``lexicon`` knows. ``treebank`` checks
the training data, and ``stream`` works through a long text one window at a time.
``rare_words`` keeps the words that the tagger cut out of all these.
"""
