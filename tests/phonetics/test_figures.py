"""The figures across tokens, on made-up tokens."""

import itertools

import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text

import enface
from enface.phonetics.figures import Tokens, mean_trajectories, vowel_chart
from enface.phonetics.shown import Shown
from enface.phonetics.vowels import vowels_among

VOWELS = [
    f"{v}{stress}" for v in ("AA", "AE", "AH", "AO", "EH", "ER", "IY", "UW") for stress in "012"
]


def tokens(labels, speakers, measures=2):
    rng, count = np.random.default_rng(0), 4 * len(labels) * speakers
    table = {
        "label": np.array(labels * 4 * speakers, object),
        "speaker": np.repeat(
            [f"recordings/of/speaker/number-{k}" for k in range(speakers)], count // speakers
        ),
        "confidence": np.ones(count),
    }
    return Tokens.of(table, rng.normal(20, 2, (count, measures, 1)) + np.sin(np.linspace(0, 3, 21)))


def written(figure):
    """Each text that is drawn, and its box."""
    found, draw = {}, Text.draw

    def noted(text, renderer):
        if text.get_visible() and text.get_text():
            found[text] = text.get_window_extent(renderer)
        draw(text, renderer)

    figure.draw_without_rendering()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", noted)
        figure.draw(figure._get_renderer())
    return found


@pytest.mark.parametrize(
    ("draw", "labels", "speakers"),
    [
        (mean_trajectories, [f"{label} and more" for label in VOWELS], 6),
        (vowel_chart, VOWELS[:12], 4),
        (vowel_chart, VOWELS, 20),
    ],
)
def test_a_figure_fits_a_page_and_no_texts_collide(draw, labels, speakers):
    with matplotlib.rc_context({"font.size": 8}):
        figure = draw(tokens(labels, speakers), Shown())
        texts = written(figure)
    assert (figure.get_size_inches() * 25.4 <= (180, 230)).all()
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in texts.values())
    assert not any(a.overlaps(b) for a, b in itertools.combinations(texts.values(), 2))
    assert {"± 1 standard error of the speaker's mean", "speaker's mean"} & {
        text.get_text() for text in texts
    }


def test_labels_and_measures_are_shown_in_the_order_given():
    shown = Shown.of("lower_lip, area,jaw", "UW1,AA0", normalise=False)
    figure = mean_trajectories(tokens(VOWELS, 1, measures=3), shown)
    assert [axes.get_title() for axes in figure.axes[:2]] == ["UW1\nn = 4", "AA0\nn = 4"]
    names = [axes.get_ylabel() for axes in figure.axes[::2]]
    assert names == ["lower lip\n(mm)", "area\n(mm²)", "jaw\n(mm)"]
    (axes,) = vowel_chart(tokens(VOWELS, 1), Shown.of("rounding", None, normalise=True)).axes
    assert (axes.get_ylabel(), axes.get_xlabel()) == ("rounding (z)", "opening (z)")


def test_choices_that_cannot_be_drawn_are_refused_before_any_work(talk, tmp_path):
    (times := tmp_path / "times.csv").write_text("start,end,label\n0,1,a\n")
    for options, cause in [
        ({"labels": "b"}, "no interval is labelled 'b'; there are a"),
        ({"measures": "tongue"}, "`measures` must be one of"),
        ({"labels": VOWELS, "measures": "jaw,area,width"}, "a page holds 12 `labels`"),
        ({"labels": "a", "figures": None}, "give `figures` too"),
    ]:
        with pytest.raises(enface.EnfaceError, match=cause):
            enface.measure(talk, tmp_path / "a.csv", timings=times, **{"figures": "pdf"} | options)


@pytest.mark.parametrize(
    ("labels", "vowels"),
    [
        ("V Y AA1 IY0 B", "AA1 IY0"),
        ("v y aa iy q sil", "aa iy"),
        ("V Y B", ""),
        ("V Y i: @ b", "V Y i: @"),
        ("y u aw b", "y u aw"),
    ],
)
def test_v_and_y_are_vowels_in_sampa_and_not_in_arpabet(labels, vowels):
    labels = np.array(labels.split(), object)
    assert labels[vowels_among(labels)].tolist() == vowels.split()
