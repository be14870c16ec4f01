"""Small published data sets, and simulated ones."""

import numpy as np
import pandas as pd

__all__ = ["eight_schools", "noisy_sine", "sleep", "stack_loss", "wolf_dice", "xor"]


def sleep() -> pd.DataFrame:
    """Extra hours of sleep in ten patients under two drugs (Student 1908).

    Returns
    -------
    DataFrame
        The columns `drug1` and `drug2`.

    Examples
    --------
    Student gives the mean difference as 1.58 hours.

    >>> from bayestwin import examples
    >>> print(f"{examples.sleep().eval('drug2 - drug1').mean():.2f}")
    1.58
    """
    return pd.DataFrame(
        {
            "drug1": [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0],
            "drug2": [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
        }
    )


def wolf_dice() -> pd.DataFrame:
    """Counts of each face in Rudolf Wolf's 20,000 throws of a white and a red die.

    Returns
    -------
    DataFrame
        The columns `face`, `white` and `red`.

    Examples
    --------
    >>> from bayestwin import examples
    >>> examples.wolf_dice()[["white", "red"]].sum().tolist()
    [20000, 20000]
    """
    return pd.DataFrame(
        {
            "face": [1, 2, 3, 4, 5, 6],
            "white": [3246, 3449, 2897, 2841, 3635, 3932],
            "red": [3407, 3631, 3176, 2916, 3448, 3422],
        }
    )


def stack_loss() -> pd.DataFrame:
    """Stack loss, air flow, water temperature and acid concentration on 21 days (Brownlee 1965).

    Returns
    -------
    DataFrame
        The columns `loss`, `air`, `water` and `acid`.

    Examples
    --------
    >>> from bayestwin import examples
    >>> examples.stack_loss().shape
    (21, 4)
    """
    loss = [42, 37, 37, 28, 18, 18, 19, 20, 15, 14, 14, 13, 11, 12, 8, 7, 8, 8, 9, 15, 15]
    air = [80, 80, 75, 62, 62, 62, 62, 62, 58, 58, 58, 58, 58, 58, 50, 50, 50, 50, 50, 56, 70]
    water = [27, 27, 25, 24, 22, 23, 24, 24, 23, 18, 18, 17, 18, 19, 18, 18, 19, 19, 20, 20, 20]
    acid = [89, 88, 90, 87, 87, 87, 93, 93, 87, 80, 89, 88, 82, 93, 89, 86, 72, 79, 80, 82, 91]
    return pd.DataFrame({"loss": loss, "air": air, "water": water, "acid": acid}, dtype=float)


def eight_schools() -> pd.DataFrame:
    """Estimated coaching effects in eight schools, with their standard errors (Rubin 1981).

    Returns
    -------
    DataFrame
        The columns `effect` and `se`.

    Examples
    --------
    >>> from bayestwin import examples
    >>> examples.eight_schools().iloc[0].tolist()
    [28.0, 15.0]
    """
    return pd.DataFrame(
        {"effect": [28, 8, -3, 7, -1, 1, 18, 12], "se": [15, 10, 16, 11, 9, 11, 10, 18]},
        dtype=float,
    )


def noisy_sine(
    n: int = 15,
    *,
    sd: float = 0.2,
    phase: float = 0.0,
    seed: int = 0,
    random_seed: int | None = None,
) -> pd.DataFrame:
    """y = sin(x + phase) + N(0, sd²), simulated at `n` equally spaced x from 0 to 2π.

    Parameters
    ----------
    n : int
        The number of rows.
    sd, phase : float
        The sd of the noise, and the phase in radians.
    seed, random_seed : int
        The seed of the simulation, under our name or PyMC's.

    Returns
    -------
    DataFrame
        The columns `x` and `y`.

    Examples
    --------
    >>> import numpy as np
    >>> from bayestwin import examples
    >>> examples.noisy_sine(3, sd=0, phase=np.pi / 2)["y"].round(6).tolist()
    [1.0, -1.0, 1.0]
    """
    rng = np.random.default_rng(seed if random_seed is None else random_seed)
    x, noise = np.linspace(0, 2 * np.pi, n), rng.normal(0, sd, n)
    return pd.DataFrame({"x": x, "y": np.sin(x + phase) + noise})


def xor(n: int = 80, *, seed: int = 0, random_seed: int | None = None) -> pd.DataFrame:
    """P(y = 1) = 1/(1 + exp(3·x1·x2)), simulated at `n` standard normal points.

    Parameters
    ----------
    n : int
        The number of rows.
    seed, random_seed : int
        The seed of the simulation, under our name or PyMC's.

    Returns
    -------
    DataFrame
        The columns `x1`, `x2` and `y`.

    Examples
    --------
    By symmetry, half of the outcomes are 1.

    >>> from bayestwin import examples
    >>> print(f"{examples.xor(10_000)['y'].mean():.1f}")
    0.5
    """
    rng = np.random.default_rng(seed if random_seed is None else random_seed)
    x1, x2 = rng.normal(size=(2, n))
    return pd.DataFrame({"x1": x1, "x2": x2, "y": (rng.logistic(size=n) > 3 * x1 * x2).astype(int)})
