"""What a fit found, worded for any kind of page."""

from specc.results import Posterior, diagnose, estimate_texts, headline, summarise


class Findings:
    """Past `room` rows, the largest variables are cut short, so that no small one is lost."""

    def __init__(self, posterior: Posterior, room: int) -> None:
        summary = summarise(posterior)
        variable = summary.groupby(summary.index.str.partition("[").get_level_values(0), sort=False)
        shown = summary[variable.cumcount().rank(method="first") <= room]
        self.rows = [
            [name, *estimate_texts(row)] for name, row in zip(shown.index, shown.to_dict("records"), strict=True)
        ]
        self.notes = [
            f"{name} has a value for each row, or very many, and is not listed." for name in summary.attrs["left_out"]
        ]
        if hidden := len(summary) - len(shown):
            self.notes.append(f"{hidden} more rows are in the fit's summary.")
        self.headline = headline(posterior).splitlines()
        self.doubts = diagnose(posterior, summary)
        self.divergences = posterior.divergences
        self.highest_r_hat, self.lowest_ess = summary["r_hat"].max(), summary["ess_bulk"].min()
