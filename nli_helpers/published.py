"""The figures that the two papers report on TOEFL11."""

from importlib.resources import files

import pandas as pd

from nli_helpers.errors import unknown


def published(paper: str, table: int) -> pd.DataFrame:
    """A table of "slotte" or "chan", in the paper's order, with scores as fractions.

    Figures are as printed. `.attrs["notes"]` lists remarks, such as on a likely misprint.
    """
    with (files("nli_helpers") / "published.csv").open(encoding="utf-8") as file:
        cells = pd.read_csv(file)
    for key, wanted in (("paper", paper), ("table", table)):
        if wanted not in (valid := cells[key].unique().tolist()):
            raise unknown(key, wanted, valid)
        cells = cells[cells[key] == wanted]
    wide = cells.pivot(index="row", columns="column", values="value")
    wide = wide.loc[cells["row"].unique(), cells["column"].unique()]
    wide = wide.rename_axis(index=None, columns=None)
    if (wide % 1 == 0).all(axis=None):
        wide = wide.astype(int)
    wide.attrs["notes"] = cells["note"].dropna().unique().tolist()
    return wide
