import ast

import pytest

from netc.emit.literals import WIDTH
from netc.emit.wrapping import wrapped

SUM = " + ".join(f"größe_{at}[n, 3 * i + j]" for at in range(9))


@pytest.mark.parametrize(
    "text",
    [
        f"({SUM}) * ({SUM})",
        f"a - ({SUM})",
        f"np.where(-({SUM}) < b, 0.0, ({SUM}) ** 2)",
        f"sum_of(({SUM}) * w[j] for j in loop(3) for i in loop(4))",
        f"f({SUM}, axis=({SUM}, 1))[0]",
    ],
)
def test_lines_fit_and_mean_the_same(text):
    lines = wrapped("y = ", text, 0)
    assert max(map(len, lines)) <= WIDTH
    assert ast.dump(ast.parse("\n".join(lines))) == ast.dump(ast.parse(f"y = {text}"))
