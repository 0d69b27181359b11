"""What became of each comparison, and the exit code that sums them up."""

from collections.abc import Callable
from enum import Enum

from printing import print_row

EXIT_PASSED = 0
EXIT_FAILED = 1
EXIT_INCOMPLETE = 3


class Failed(Exception):
    """A comparison found duda wrong, slow or broken."""


class CannotRun(Exception):
    """A comparison needs something that this machine lacks."""


class Verdict(Enum):
    PASSED = "passed"
    # With the CPU in the GPU's place, which shows nothing about a GPU.
    REHEARSED = "rehearsed"
    FAILED = "FAILED"
    NOT_RUN = "not run"


class Verdicts:
    def __init__(self, rehearsal: bool) -> None:
        self.success = Verdict.REHEARSED if rehearsal else Verdict.PASSED
        self.names: dict[Verdict, list[str]] = {verdict: [] for verdict in Verdict}

    def judge(self, name: str, comparison: Callable[[], str]) -> None:
        """Runs a comparison, which returns its finding or raises it, and prints its row."""
        try:
            finding = comparison()
            verdict = self.success
        except Failed as failure:
            finding = str(failure)
            verdict = Verdict.FAILED
        except CannotRun as reason:
            finding = str(reason)
            verdict = Verdict.NOT_RUN
        self.names[verdict].append(name)
        print_row(name, verdict.value, " ".join(finding.replace("|", "/").split()))

    def print_summary(self) -> None:
        print()
        for verdict, names in self.names.items():
            if names:
                print(f"{len(names)} {verdict.value}: {'; '.join(names)}")

    def exit_code(self) -> int:
        if self.names[Verdict.FAILED]:
            return EXIT_FAILED
        if self.names[Verdict.NOT_RUN] or not self.names[Verdict.PASSED]:
            return EXIT_INCOMPLETE
        return EXIT_PASSED
