import numpy as np
import pytest
from pydantic import ValidationError

from fcverse.core.errors import Infeasible, InputError
from fcverse.methods.signals.motion import (
    MEASURES,
    displacement,
    exclusion_reason,
    remove_respiration,
    stop_band,
    summarise,
)
from fcverse.methods.signals.recording import FD, PARAMETERS, Recording
from fcverse.methods.signals.registry import Exclusion, Respiration

BREATHING = Respiration()


def moving(parameters, **others):
    return Recording(dict(zip(PARAMETERS, np.array(parameters, dtype=float).T, strict=True)) | others)


def rules(**options):
    return Exclusion(**options)


def test_measures_have_their_worked_values():
    steps = [[1, 1, 1, 0, 0, 0], [4, 5, 1, 0.01, 0, 0], [4, 5, 1, 0.01, -0.02, 0]]
    recording = moving(steps, rmsd=np.array([0, 0.2, 0.4]))
    assert recording.trace(FD) == pytest.approx([0, 7.5, 1])
    expected = {"mean_fd": 4.25, "mean_rms": 0.3, "absolute_motion": (50 / 3) ** 0.5, "relative_motion": 5 / 3**0.5}
    assert summarise(recording, 1, BREATHING) == pytest.approx(expected)
    kept = np.array([True, False, True])
    assert displacement(recording, kept) == pytest.approx({"absolute_motion": 12.5**0.5, "relative_motion": 0})


def test_mean_fd_is_the_same_with_and_without_the_first_frame():
    for trace in ([0.1, 0.3], [0, 0.1, 0.3]):
        assert summarise(Recording({FD: np.array(trace)}), 2, BREATHING) == pytest.approx({"mean_fd": 0.2})


@pytest.mark.parametrize(
    ("tr", "folded"),
    [(0.72, (0.3, 0.4)), (1.5, (2 / 3 - 0.4, 1 / 3)), (1.8, (1 / 1.8 - 0.4, 1 / 1.8 - 0.3)), (2, (0.1, 0.2))],
)
def test_the_filter_removes_breathing_where_it_is_aliased_and_keeps_real_motion(tr, folded):
    assert stop_band(tr, 0.3, 0.4) == pytest.approx(folded)
    time = tr * np.arange(600)[:, None] * np.ones(6)
    real, breath = np.sin(2 * np.pi * 0.02 * time), np.sin(2 * np.pi * 0.35 * time)
    np.testing.assert_allclose(remove_respiration(real + breath, tr, BREATHING)[50:-50], real[50:-50], atol=0.02)
    summary = summarise(moving(real + breath, rmsd=np.ones(600)), tr, BREATHING)
    assert summary["mean_filtered_fd"] == pytest.approx(summarise(moving(real), tr, BREATHING)["mean_fd"], rel=0.05)
    assert set(summary) == set(MEASURES)


@pytest.mark.parametrize("tr", [2.2, 2.5, 3.0])
def test_a_filter_that_folds_onto_real_motion_is_refused(tr):
    with pytest.raises(Infeasible, match="real motion"):
        stop_band(tr, 0.3, 0.4)
    assert "mean_filtered_fd" not in summarise(moving(np.ones((100, 6))), tr, BREATHING)


def test_the_notch_lies_at_three_tenths_of_nyquist():
    waves = np.sin(np.pi * np.outer(np.arange(2000), [0.3, 0.005]))
    filtered = remove_respiration(waves, 0.72, Respiration(method="notch"))
    np.testing.assert_allclose(filtered[100:-100], (waves * [0, 1])[100:-100], atol=1e-3)


def test_nothing_is_excluded_by_default():
    assert exclusion_reason(None, {"mean_fd": 9.0}, rules()) is None


@pytest.mark.parametrize("measure", MEASURES)
def test_each_measure_can_be_limited(measure):
    limit = rules(**{f"max_{measure}": 0.18})
    assert exclusion_reason(None, {measure: 0.18}, limit) is None
    assert exclusion_reason(None, {measure: 0.19}, limit) == f"{measure} is 0.19 mm, above the limit of 0.18 mm"
    assert "missing" in exclusion_reason(None, {measure: np.nan}, limit)
    with pytest.raises(InputError, match=measure):
        exclusion_reason(None, {}, limit)


def test_mahadevans_rule_counts_frames_that_pass_either_threshold():
    limit, fd = rules(frame_fd=0.2, frame_dvars=75), np.array([0, 0.3, 0.1, 0.1])
    assert exclusion_reason(Recording({FD: fd, "dvars": np.array([0, 80, 80, 70])}), {}, limit) is None
    assert "3 of 4 frames" in exclusion_reason(Recording({FD: fd, "dvars": np.array([0, 70, 80, 80])}), {}, limit)
    with pytest.raises(InputError, match="`frame_dvars` needs dvars"):
        exclusion_reason(Recording({FD: fd}), {}, limit)


@pytest.mark.parametrize(
    ("model", "options"), [(Exclusion, {"max_frame_share": 0.2}), (Respiration, {"method": "notch", "low": 0.2})]
)
def test_an_option_without_effect_is_refused(model, options):
    with pytest.raises(ValidationError):
        model(**options)


@pytest.mark.parametrize("radius", [5, 35, 50])
def test_filtered_fd_keeps_the_radius_of_the_tables_own_fd(radius):
    slow = np.sin(np.arange(300)[:, None] / np.arange(20, 26)) * [0.1, 0.1, 0.1, 0.02, 0.02, 0.02]
    steps = np.abs(np.diff(slow, axis=0, prepend=slow[:1]))
    own_fd = steps[:, :3].sum(axis=1) + radius * steps[:, 3:].sum(axis=1)
    recording = Recording(dict(zip(PARAMETERS, slow.T, strict=True)) | {"framewise_displacement": own_fd})
    assert summarise(recording, 0.8, Respiration())["mean_filtered_fd"] == pytest.approx(own_fd[1:].mean(), rel=0.01)
