import numpy as np
from scipy import sparse

from helpers.cue_data import create_checks, create_random_posts
from unshortcut.core.types import SIGNIFICANCE_LEVEL
from unshortcut.cues.association import FAMILY_COUNT
from unshortcut.cues.power import POWER, TARGET_ACCURACY


def test_the_required_rows_give_the_stated_power():
    pilot = create_checks(create_random_posts(60, 60)).cue_search.assess_power()
    assert not pilot.is_sufficient
    class_size = pilot.required_rows_per_class
    search = create_checks(create_random_posts(class_size, class_size)).cue_search
    assert search.assess_power().is_sufficient
    rates = np.where(search.association.sample.labels, TARGET_ACCURACY, 1 - TARGET_ACCURACY)
    presence = np.random.default_rng(0).random((len(rates), 2000)) < rates[:, None]  # (row, simulated cue)
    p_values = search.association.compute_p_values(sparse.csr_array(presence))
    assert (
        POWER - 0.03
        <= np.mean(p_values * FAMILY_COUNT * len(search.ngrams.terms) <= SIGNIFICANCE_LEVEL)
        < 0.95
    )


def test_many_real_rows_do_not_replace_fake_rows():
    assert not create_checks(create_random_posts(25, 800)).cue_search.assess_power().is_sufficient


def test_duplicates_add_no_power():
    frame = create_random_posts(30, 30)
    power = create_checks(frame.loc[frame.index.repeat(10)]).cue_search.assess_power()
    assert not power.is_sufficient
    assert power.independent_fake == 30
