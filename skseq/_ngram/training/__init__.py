"""Training: sentences or text files go in, and back-off tables come out.

`counts` counts the n-grams of a text. `estimate`, which is the file to read first, cuts the
vocabulary, smooths one order after another and prunes. A new smoother goes in `smoothing`.
"""
