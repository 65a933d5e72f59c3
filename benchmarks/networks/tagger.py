"""A bidirectional GRU tagger. Every side gets word and tag numbers, in the same batches."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.case import Case, Side
from benchmarks.networks.task import TOLERANCE, Array, Task, train_line

WORDS, WIDTH, BATCH = 5000, 32, 16
DIRECTIONS = ("ahead.gru", "back.gru")
EMBEDDING, HEAD = "e.embed.weight", "tag.dense"


def source(words: int, tags: int) -> str:
    return f"""network Tagger {{
      input word: sequence classes({words})
      e = word -> embed({WIDTH})
      ahead = e -> gru({WIDTH})
      back = e -> gru({WIDTH}, reverse=true)
      output tag: sequence classes({tags}) = concat(ahead, back) -> dense({tags}) -> softmax
      loss cross_entropy(tag)
      {train_line("adam", BATCH)}
    }}"""


def _sampled() -> tuple[list[Array], list[Array]]:
    """Sentences with the lengths (a mean of 12.5, a long tail) and word frequencies of English web text."""
    rng = np.random.default_rng(0)
    lengths = np.minimum(1 + rng.gamma(1.3, 9.2, 2000).astype(int), 75)
    frequencies = 1 / np.arange(1, WORDS + 1)
    words = [rng.choice(WORDS, length, p=frequencies / frequencies.sum()) for length in lengths]
    return words, [each % 17 for each in words]


def _read(path: Path) -> tuple[list[Array], list[Array]]:
    blocks = path.read_text(encoding="utf-8").strip("\n").split("\n\n")
    sentences = [[line.split("\t") for line in block.split("\n")] for block in blocks]

    def numbered(column: int) -> list[Array]:
        counts = Counter(token[column] for sentence in sentences for token in sentence)
        rank = {text: min(at, WORDS - 1) for at, (text, _) in enumerate(counts.most_common())}
        return [np.array([rank[token[column]] for token in sentence]) for sentence in sentences]

    # Shuffled once, as training would: neighbours in a file have like lengths, which would hide padding.
    order = np.random.default_rng(0).permutation(len(sentences))
    words, tags = numbered(0), numbered(1)
    return [words[at] for at in order], [tags[at] for at in order]


@cache
def _task(tokens: Path | None) -> Task:
    words, tags = _read(tokens) if tokens else _sampled()
    count = len(words) // BATCH * BATCH
    return Task(
        source(WORDS, int(np.concatenate(tags).max()) + 1), BATCH, "adam", words[:count], tags[:count]
    )


def batches(task: Task) -> Iterator[tuple[list[Array], list[Array]]]:
    return ((task.x[at : at + BATCH], task.y[at : at + BATCH]) for at in range(0, len(task.x), BATCH))


def cases(tokens: Path | None) -> Iterator[Case]:
    def torch() -> Iterator[Side]:
        from benchmarks.networks import with_torch

        return with_torch.tagger_sides(_task(tokens))

    def jax() -> Iterator[Side]:
        from benchmarks.networks import with_jax

        return with_jax.tagger_sides(_task(tokens))

    title = f"GRU tagger on {tokens.name if tokens else 'sampled sentences'}, batch {BATCH}"
    for name, peers, target in ("tagger-torch", torch, 3), ("tagger-jax", jax, 1.5):
        yield Case(
            name, title, "step", target, lambda: _task(tokens).ours(), peers, TOLERANCE, group="sequences"
        )
