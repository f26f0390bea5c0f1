"""Put accents back by a beam search over characters: python restore_accents.py [TEXT_FILE]"""

import sys
import unicodedata

from skseq import NGramLanguageModel, datasets

X = datasets.read_sentences(sys.argv[1]) if sys.argv[1:] else datasets.load_sample("es")[0]
lines = [unicodedata.normalize("NFC", " ".join(words)) for words in X]
model = NGramLanguageModel(order=6).fit(list(line) for i, line in enumerate(lines) if i % 10)
bare = {letter: unicodedata.normalize("NFD", letter)[0] for letter in set("".join(lines))}
choices = {plain: sorted(c for c in bare if bare[c] == plain) for plain in bare.values()}


def restore(text, width=8):
    beam = [(0.0, model.start(), "")]
    for letters in [*map(choices.get, text), ["</s>"]]:
        options = [(*hypothesis, letter) for hypothesis in beam for letter in letters]
        _, states, _, next_letters = zip(*options)
        best = {}  # Equal states have equal futures, so only the best path into each one is kept.
        for option, log_prob, state in zip(options, *model.advance(states, next_letters)):
            longer = option[0] + log_prob, state, option[2] + option[3]
            best[state] = max(longer, best.get(state, longer))
        beam = sorted(best.values(), reverse=True)[:width]
    return beam[0][2].removesuffix("</s>")


test = lines[::10][:200]
typed = ["".join(map(bare.get, line)) for line in test]
for name, guesses in ("As typed", typed), ("Restored", list(map(restore, typed))):
    right = [a == b for a, b in zip(" ".join(guesses).split(), " ".join(test).split())]
    print(f"{name}: {sum(right) / len(right):.1%} of the words are right. {guesses[0]}")
