"""`specc ARGUMENTS`, of whichever specc the path holds. It also leaves the fit's draws in `draws.pickle`.

It imports nothing before the command does, so that it starts as the command would.
"""

import specc.cli

run_command = specc.cli.run


def run_and_keep_draws(arguments: list[str]) -> int:
    import pickle

    fit_model = specc.Model.fit

    def fit_and_keep_draws(*positional: object, **named: object) -> "specc.Fit":
        fit = fit_model(*positional, **named)
        with open("draws.pickle", "wb") as file:  # noqa: PTH123
            pickle.dump((fit._posterior.values, fit._posterior.stats), file, protocol=5)
        return fit

    specc.Model.fit = fit_and_keep_draws
    return run_command(arguments)


if __name__ == "__main__":
    specc.cli.run = run_and_keep_draws
    specc.cli.main()
