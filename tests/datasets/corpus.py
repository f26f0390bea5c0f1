"""One small corpus of awkward tokens, in each format."""

from skseq.datasets import read_conll, read_conllu, read_tagged

X = [["El", "niño", "#", "NA", "1/2"], ["null", "a\u2028b", "c\x85", "10\xa0000"], ["#", "_", '"']]
Y = [["DET", "NOUN", "SYM", "X", "NUM"], ["X", "X", "X", "NUM"], ["SYM", "SYM", "PUNCT"]]

CONLLU = "".join(
    "# text = one\ttwo\n"
    + "1-2\tdel\t_\t_\t_\t_\t_\t_\t_\t_\n"
    + "".join(
        f"{i}\t{word}\tlemma\t{tag}\t_\t_\t0\tdep\t_\t_\n"
        for i, (word, tag) in enumerate(zip(*sentence), 1)
    )
    + "3.1\tnone\t_\tVERB\t_\t_\t_\t_\t_\t_\n\n"
    for sentence in zip(X, Y)
)
CONLL = "".join("".join(f"{w}\tx\t{t}\n" for w, t in zip(*s)) + "\n" for s in zip(X, Y))
TAGGED = "".join("\t".join(f"{w}/{t}" for w, t in zip(*s)) + "\n" for s in zip(X, Y))
FORMATS = {
    "conllu": (read_conllu, CONLLU),
    "conll": (read_conll, CONLL),
    "tagged": (read_tagged, TAGGED),
}
