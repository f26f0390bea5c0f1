"""Language models: sentences go in; probabilities of words and sentences come out.

    sentences → ids with markers → counts → back-off tables → lookups
                `markers`          `training`                 `querying`

Read `estimator` first. It is the n-gram model that users see. `base` gives every language model
its public methods, from three hooks. `shards` trains on disk. `arpa` and `stored` write models to
files. `editing` merges and prunes tables, and `inspection` shows them token by token and count by
count. `class_based` is the same model over word classes, and `ensemble` builds mixtures and
classifiers.
"""
