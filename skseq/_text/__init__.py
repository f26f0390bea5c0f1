"""From raw text to sentences of tagged words, split as a treebank splits them.

Read ``tagger`` first, and then ``model``, which runs these steps:

    texts → characters → boundaries → tokens → contractions → words → tags

``features`` and ``keys`` describe each place where a word might end. ``treebank`` checks the
training data, and ``stream`` works through a long text one window at a time.
"""
