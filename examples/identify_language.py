"""Tell languages apart by 15 characters: python identify_language.py [TSV_FILE]

The file needs pandas, and a header that names the columns "language" and "text".
"""

import sys

from sklearn.pipeline import make_pipeline

from skseq import LanguageModelClassifier, compare, datasets
from skseq.preprocessing import Tokenizer

if sys.argv[1:]:
    import pandas as pd

    table = pd.read_csv(sys.argv[1], sep="\t", quoting=3, dtype=str, keep_default_na=False)
    rows = list(zip(table["language"], table["text"]))
else:
    rows = [(code, " ".join(s)) for code in ("es", "en") for s in datasets.load_sample(code)[0]]
snippets, languages = [text[:15] for _, text in rows], [language for language, _ in rows]
model = make_pipeline(Tokenizer(unit="char"), LanguageModelClassifier())
print(compare({"character trigrams": model}, snippets, languages))
print(model.fit(snippets, languages).predict(["the black cat", "el gato negro"]))
