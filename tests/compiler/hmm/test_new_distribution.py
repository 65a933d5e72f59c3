"""The manual's recipe for a new distribution, followed in a copy of the compiler."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
PROGRAM = """
import netc, numpy as np
from scipy import stats

text = "hmm G { input n; state s[2]: n ~ geometric(%s); s[0] -> s[0]: 0.95, s[1]; s[1] -> s[1]: 0.95, s[0] }"
for target in "numpy", "numba":
    truth, model = (netc.loads(text % given, target=target) for given in ("[0.5, 20]", ""))
    assert np.isclose(np.exp(truth.log_likelihood([3])), stats.geom([1 / 1.5, 1 / 21]).pmf(4).mean())
    model.fit(truth.sample(4000, seed=0)[0])
    assert np.allclose(sorted(model.params[f"s[{at}].n.mean"] for at in (0, 1)), [0.5, 20], rtol=0.1)
"""


def test_the_recipe_works_on_both_targets(tmp_path):
    recipe = (ROOT / "docs/hmm.md").read_text().partition("## Adding a distribution")[2]
    signature, code = re.findall(r"```\w+\n(.*?)```", recipe, re.DOTALL)
    assert (signature + code).count("\n") < 60
    for package in ("spec/netc_spec", "compiler/netc"):
        shutil.copytree(ROOT / package, tmp_path / Path(package).name)
    (tmp_path / "netc/embedded/hmm/distributions/geometric.py").write_text(code)
    table = tmp_path / "netc_spec/distributions.py"
    table.write_text(table.read_text().replace("SIGNATURES = {\n", "SIGNATURES = {\n" + signature))
    environment = os.environ | {"NETC_CACHE": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, check=True)
