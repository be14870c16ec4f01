"""The pine and Pima data as their published evidences take them."""

import numpy as np
import pandas as pd

PINE_CONJUGATE = {"x": -310.507266, "z": -301.650158}
PINE_SEMI_CONJUGATE = {"x": -309.924328, "z": -301.435102}
PIMA = {"npreg glu bmi ped": -257.2326, "npreg glu bmi ped age": -259.8576}

CONJUGATE_PRIOR = {
    "g": 3,
    "h": 180_000,
    "prior_mean": [3000, 185],
    "prior_precision": np.diag([0.06, 6]),
}
SEMI_CONJUGATE_PRIOR = {"g": 3, "h": 180_000, "prior_mean": [3000, 185], "prior_sd": [1000, 100]}


def pine(folder, covariate):
    table = pd.read_csv(folder / "radiata_pine.csv")
    x = table[covariate] - table[covariate].mean()
    return np.c_[np.ones(len(x)), x], table["y"].to_numpy(float)


def pima(folder, covariates):
    table = pd.read_csv(folder / "pima.csv")
    X = table[covariates.split()]
    return np.c_[np.ones(len(X)), (X - X.mean()) / X.std()], (table["type"] == "Yes").to_numpy(int)
