"""What an HMM's score of a tagging is made of."""

from typing import Any

import numpy as np

from skseq._corpus import Corpus
from skseq._explain import Parts, Paths, Scoring, difference
from skseq._hmm.decoding import steps
from skseq._hmm.decoding.arcs import path_arcs
from skseq._hmm.decoding.decoder import UNLIKELY, Decoder
from skseq._hmm.decoding.lattice import Beam, Lattice
from skseq._hmm.decoding.viterbi import viterbi_table
from skseq._hmm.tables import BOUNDARY
from skseq._native.jit import kernel
from skseq._native.simd import total

# A runner-up is often far behind, so the beam waits for more states than it does in a sum.
_EXACT_STATES = 64 * 64


class HMMScoring(Scoring):
    """The score is log P(words, tags). ``tags`` is the predicted path."""

    def __init__(self, decoder: Decoder, corpus: Corpus, beam: float, tags: np.ndarray) -> None:
        self._decoder, self._batch = decoder, decoder.batch(corpus)
        self._beam, tables = decoder.beam(beam, _EXACT_STATES), decoder.tables
        self.order = 2 if tables.levels is not None and tables.levels.second_order else 1
        # As in score_samples, a tag that the spelling model left out is only very unlikely.
        has_doubt = bool(tables.doubt) and tables.spelling is not None
        self._least = UNLIKELY * (has_doubt & ~np.isin(self._batch.words, tables.listed_words))
        self._our_logs = self._logs(tags, slice(0, len(tags)))

    def paths(self) -> Paths:
        model, last = self._decoder.in_logs, len(self._batch.words) + 1
        lattice, tags = viterbi_table(model, self._batch, self._beam)
        after, onward = _best_onward(model, lattice, last)
        first_state, n_states = lattice.first_state[: last + 2], len(after)
        earlier = np.append(0, first_state[:-2]).repeat(np.diff(first_state))
        back = earlier + lattice.backpointers[:n_states]
        return Paths(first_state[1:-1], tags, lattice.scores[:n_states] + after, back, onward)

    def parts(self, token: int, changed: slice, ours: np.ndarray, theirs: np.ndarray) -> Parts:
        # An arc sees two tags back. So those before matter, and two arcs after may change.
        first, stop = max(changed.start - 2, 0), changed.stop + 2
        their_logs = self._logs(theirs, slice(first, stop))[:, changed.start - first : stop - first]
        transitions, words, context = difference(
            self._our_logs[:, changed.start : stop], their_logs
        )
        here = token - changed.start
        is_spelled = self._batch.words[token] < 0 and self._decoder.tables.spelling is not None
        name = "spelling" if is_spelled else "word"
        if self._least[token] and their_logs[1, here] == np.log(self._least[token]):
            name += " does not offer the tag"
        return [
            ("transitions", transitions.sum()),
            (name, words[here]),
            ("word before", context[: here + 1].sum()),
            ("word after", context[here + 1 :].sum()),
            ("other words", np.delete(words, here).sum()),
        ]

    def _logs(self, path: np.ndarray, tokens: slice) -> np.ndarray:
        """Rows of log P(tag | tags before), log P(word | tag), and what lexicalising adds.

        The tokens are taken for a whole sentence, and the last column is its end.
        """
        tables, labels = self._decoder.tables, path[tokens].astype(np.int32)
        n_tokens, words = len(labels), self._batch.words[tokens]
        batch = self._batch._replace(words=words, offsets=np.array([0, n_tokens]), labels=labels)
        lattice, _ = viterbi_table(self._decoder.in_logs, batch, Beam(0.0, 0))
        candidates = lattice.first_candidate[1 : n_tokens + 1]
        if tables.levels is None:
            found = np.exp(lattice.emissions[candidates + labels])
        else:
            found = lattice.emissions[candidates]
        emissions = np.append(np.where(found > 0, found, self._least[tokens]), 1.0)

        context = np.ones(n_tokens + 1)
        if tables.levels is None:
            tags = np.concatenate([[BOUNDARY], labels, [BOUNDARY]])
            transitions = tables.transitions[tags[:-1], tags[1:]]
        else:
            levels, laid_out = tables.levels, (lattice.tags, lattice.roots, lattice.shapes)
            transitions = path_arcs(levels._replace(lexical=False), *laid_out, context)
            arcs, without = path_arcs(levels, *laid_out, emissions), transitions * emissions
            np.divide(arcs, without, out=context, where=without > 0)
            # With k=0, a step that the tags alone rule out may have been seen after this word.
            np.divide(arcs, emissions, out=transitions, where=(transitions == 0) & (arcs > 0))
        with np.errstate(divide="ignore"):
            return np.log([transitions, emissions, context])


@kernel
def _best_onward(model: Any, lattice: Lattice, last: int) -> tuple[np.ndarray, np.ndarray]:
    """Viterbi from the end: each living state's best score from there on, and its next state."""
    first_state = lattice.first_state
    after = np.full(first_state[last + 1], -np.inf)
    onward = np.zeros(len(after), np.int64)
    for state in range(first_state[last], len(after)):
        after[state] = 0.0
    for i in range(last, 0, -1):
        n_rows, n_groups, width = steps.step_shape(model, lattice, i)
        for group in range(n_groups):
            steps.fill_arcs(model, lattice, i, group)
            for j in range(width):
                target = first_state[i] + group * width + j
                if lattice.scores[target] == -np.inf:
                    continue
                ahead = after[target] + total(steps.emissions_from(model, lattice, target, 1))
                for r in range(n_rows):
                    source = first_state[i - 1] + r * n_groups + group
                    offer = lattice.arcs[r, j] + ahead
                    if lattice.scores[source] > -np.inf and offer > after[source]:
                        after[source], onward[source] = offer, target
    return after, onward
