"""The command."""

import json
import traceback
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import click
import numpy as np

from benchmarks import hmms, machine, networks, report, tables
from benchmarks.case import Case
from benchmarks.limits import LIMITS
from benchmarks.timing import race


def _sweep(count: int, seed: int) -> Iterator[Case]:
    for number in range(count):
        case = (networks, networks, hmms)[number % 3].sweep(np.random.default_rng([seed, number]))
        yield replace(case, name=f"sweep-{seed}-{number}", group="sweep", target=0.9)


@click.command()
@click.argument("patterns", nargs=-1)
@click.option("--list", "only_list", is_flag=True, help="Name what would run, and stop.")
@click.option("--ours", is_flag=True, help="Time netc alone.")
@click.option("--quick", is_flag=True, help="Leave out the peers that take long to compile.")
@click.option("--rounds", default=7, type=click.IntRange(1), show_default=True)
@click.option(
    "--sweep", type=click.IntRange(1), help="Run this many random shapes in place of the fixed cases."
)
@click.option("--seed", default=0, show_default=True, help="Of the sweep.")
@click.option(
    "--tokens",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Sentences for the tagger: a word, a tab and a tag per line. Sampled if not given.",
)
@click.option("--json", "json_path", type=click.Path(path_type=Path), help="Also write the results here.")
@click.option("--chart", type=click.Path(path_type=Path), help="Draw the ratios as .svg or .png.")
def main(
    patterns: tuple[str, ...],
    only_list: bool,
    ours: bool,
    quick: bool,
    rounds: int,
    sweep: int | None,
    seed: int,
    tokens: Path | None,
    json_path: Path | None,
    chart: Path | None,
) -> None:
    """Times netc beside its peers. PATTERNS pick cases by name or group: lenet, 'viterbi-*', main, limits."""

    def wanted(*names: str) -> bool:
        return any(fnmatch(name, pattern) for name in names for pattern in patterns or "*")

    every_case = _sweep(sweep, seed) if sweep else [*networks.cases(tokens), *hmms.CASES, tables.CASE]
    cases = [case for case in every_case if wanted(case.name, case.group)]
    limits = [limit for limit in [*LIMITS, tables.LIMIT] if not sweep and wanted(limit.name, "limits")]
    if not cases and not limits:
        raise click.UsageError("nothing matches; --list names the cases")
    if only_list:
        click.echo("\n".join(f"{each.name:<26}{each.title}" for each in (*cases, *limits)))
        return

    host = machine.description()
    click.echo(", ".join(f"{key} {value}" for key, value in host.items()))
    races, figures, failed = [], [], []
    for each in (*cases, *limits):
        try:
            if isinstance(each, Case):
                peers = [] if ours else [p for p in each.peers() if not (quick and p.slow_to_compile)]
                races.append(report.race_record(race(each, peers, rounds)))
                click.echo(report.race_lines(races[-1]))
            else:
                figures.append(report.limit_record(each))
                click.echo(report.limit_line(figures[-1]))
        except Exception:  # One fault should not cost the results of a long run.
            traceback.print_exc()
            failed.append(each.name)
    summary = report.summary(races)
    for group, numbers in summary.items():
        click.echo(report.summary_line(group, numbers))
    host["float32_gflops"] = round(machine.arithmetic_limit("float32") / 1e9)
    click.echo(f"arithmetic limit: {host['float32_gflops']} GFLOP/s in float32 BLAS")
    if json_path:
        results = {"machine": host, "cases": races, "limits": figures, "summary": summary, "failed": failed}
        json_path.write_text(json.dumps(results, indent=1) + "\n")
    if chart:
        report.chart([each for each in races if each["group"] in ("main", "sweep")] or races, chart)
    if failed:
        raise click.ClickException(f"these failed, and are in no figure above: {', '.join(failed)}")


if __name__ == "__main__":
    main()
