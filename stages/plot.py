"""Write the figures, the data for `dvc plots` and reports/report.html."""

from tabfit import stage

MAX_PLOT_POINTS = 250  # in each file of reports/plots


def main() -> None:
    stage.write_report(MAX_PLOT_POINTS)


if __name__ == "__main__":
    stage.run(main)
