import numpy as np
from matplotlib import rc_context

from netc_runtime import plots

NAMES = ["$a$", r"$\frac{$", "<b>"]


def drawn_text(figure):
    with rc_context({"svg.fonttype": "none"}):
        return plots.rendered(figure, "svg").decode()


def test_names_stay_text():
    path = plots.Decoded("$x^$", np.array([0, 1, 2]))
    for figure in (plots.confusion_matrix(np.eye(3), NAMES), plots.states_along([path], NAMES)):
        assert all(f">{name}<" in drawn_text(figure) for name in ("$a$", r"$\frac{$", "&lt;b&gt;"))


def test_validation_shares_a_panel_with_training():
    history = [{"epoch": n, "loss": 1 / n, "validation_loss": n, "validation_accuracy": 0.5} for n in (1, 2)]
    loss, accuracy = plots.learning_curves(history).axes
    assert [line.get_ydata().tolist() for line in loss.lines] == [[1, 0.5], [1, 2]]
    assert (accuracy.get_ylabel(), len(accuracy.lines)) == ("accuracy", 1)


def test_a_long_sequence_keeps_its_spikes_and_shares():
    values, path = np.zeros(100_000), np.arange(100_000) % 2 * 30
    values[777] = 9
    names = [f"s{index}" for index in range(31)]
    line, lanes = plots.states_along([plots.Decoded("long", path, {"x": values})], names).axes
    assert line.lines[0].get_ydata().max() == 9
    assert lanes.images[0].get_array()[[0, 1, 30], 5].tolist() == [0.5, 0, 0.5]
