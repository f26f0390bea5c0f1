"""Word classes: untagged sentences go in, and a class for each word comes out.

    word ids and offsets → bigram counts → a class for each word

Read `exchange` first. `estimator` is the `WordClusterer` that users see, and `features` is what
taggers make of classes. The two plain functions may cluster the same counts more than once:

>>> import numpy as np
>>> bigrams = count_bigrams(np.array([0, 1, 2, 3, 0, 3]), np.array([0, 2, 4, 6]), n_words=4)
>>> find_classes(bigrams, n_classes=2, random_state=0).tolist()
[0, 1, 0, 1]
"""

from skseq._clusters.exchange import MAX_CLASSES, count_bigrams, find_classes

__all__ = ["MAX_CLASSES", "count_bigrams", "find_classes"]
