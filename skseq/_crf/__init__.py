"""The conditional random field: tagged sentences go in, and weights for features come out.

    sentences → tokens × features → weights → tokens × tags of scores → ``skseq._chain``

Read ``tagger`` first, then ``training`` and ``model``, which tags. ``blocks`` lists where features
come from. ``features`` says what is known about each token, and ``templates`` turns that into ids.
``own_features`` reads a user's function instead.
``adagrad`` (whose kernel is in ``gradient``) and ``crfsuite`` are two ways to learn the weights.
They see only a sparse matrix and tag ids, so they can learn any labelling of any sequence.
``counted`` helps the first on data that is not like text.
``span_ends`` gives BIO tags richer hidden states.
"""
