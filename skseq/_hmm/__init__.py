"""Hidden Markov models: tagged or untagged sentences go in, and taggers come out.

Read ``tagger`` first, and then ``tables``, which is all that passes from training to inference.

    training/    tagged sentences → counts → tables
    em/          untagged sentences → tables, by Baum-Welch
    decoding/    tables and sentences → tags and probabilities
    inspection/  tables → trellises, parameters and samples
    spelling/    guesses at the tags of rare words, which training and decoding both ask for
"""
