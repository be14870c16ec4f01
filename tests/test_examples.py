import numpy as np

from bayestwin import examples


def test_sleep_gives_students_mean_difference_and_sd():
    difference = examples.sleep().eval("drug2 - drug1")
    assert (round(difference.mean(), 2), round(difference.std(ddof=0), 2)) == (1.58, 1.17)


def test_wolf_threw_each_die_20000_times():
    assert examples.wolf_dice()[["white", "red"]].sum().tolist() == [20_000, 20_000]


def test_stack_loss_gives_the_known_least_squares_fit():
    data = examples.stack_loss()
    X = np.column_stack([np.ones(21), data[["air", "water", "acid"]]])
    theta = np.linalg.lstsq(X, data["loss"])[0]
    assert theta.round(4).tolist() == [-39.9197, 0.7156, 1.2953, -0.1521]


def test_eight_schools_give_the_known_pooled_effect():
    data = examples.eight_schools()
    assert round(np.average(data["effect"], weights=data["se"] ** -2), 1) == 7.7


def test_noisy_sine_is_seeded_and_spans_one_period():
    np.testing.assert_allclose(examples.noisy_sine(5, sd=0)["y"], [0, 1, 0, -1, 0], atol=1e-15)
    assert examples.noisy_sine(seed=1).equals(examples.noisy_sine(seed=1))
    assert not examples.noisy_sine(seed=1).equals(examples.noisy_sine(seed=2))
