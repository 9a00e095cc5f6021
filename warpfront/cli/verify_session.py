"""Runs a campaign for `warpfront verify`: its progress, its report, and its first failure."""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from warpfront_testbenches.progress import progress

from ..files import write_whole
from ..verify import stored
from ..verify.bench import Bench
from ..verify.campaign import Share, verdicts
from ..verify.report import Tally, described
from ..verify.shrinking import Failure, shrink
from .output import note, print_json

_LOG_SECONDS = 30
_SHRINK_SECONDS = 300


@dataclass(frozen=True)
class Session:
    engine: str
    jobs: int | None
    out: Path
    replay: Path | None
    vcd: Path | None
    as_json: bool

    def passes(self, shares: Sequence[Share], *, gaps: bool) -> bool:
        tally = Tally([share.config for share in shares])
        try:
            for share in shares:
                self._run(share, tally, sum(each.programs for each in shares))
        except KeyboardInterrupt:
            note(tally.summary(gaps=gaps))
            for failure in tally.failures[:1]:
                note(f"Replay the first with: {self._save(failure)}")
            raise
        report = tally.document()
        if not self.as_json:
            print(tally.summary(gaps=gaps), flush=True)
        for first in tally.failures[:1]:
            failure = first if self.replay else self._shrunk(first)
            (case, verdict), command = failure, self._save(failure)
            report["smallest"] = {**described(failure), "listing": case.listing, "replay": command}
            if not self.as_json:
                print(f"\n{case.listing.rstrip()}\n\n{verdict.error}: {verdict.message}")
                print(f"Replay it with: {command}")
        if self.as_json:
            print_json(report)
        return not tally.failures

    def _run(self, share: Share, tally: Tally, programs: int) -> None:
        bench = Bench(share.config, self.engine, self.vcd)  # built here, where its progress shows
        jobs, logged = min(self.jobs or _cores(), share.programs), monotonic()
        with progress("Verifying") as show, closing(verdicts(share.work, bench, jobs)) as results:
            for case, verdict in results:
                tally.add(case, verdict)
                state = (
                    f"{tally.programs:,} of {programs:,} programs, "
                    f"{tally.counters['instructions']:,} instructions, "
                    f"{len(tally.failures):,} mismatches"
                )
                show(state)
                if not sys.stderr.isatty() and monotonic() > logged + _LOG_SECONDS:
                    logged = monotonic()
                    note(state)

    def _shrunk(self, failure: Failure) -> Failure:
        bench, deadline = Bench(failure.case.config, self.engine), monotonic() + _SHRINK_SECONDS
        try:
            with progress(f"Shrinking program {failure.case.seed}") as show:
                for smallest in shrink(failure, lambda case: bench.judge([case])[0]):
                    failure = smallest
                    show(f"{sum(map(len, failure.case.parts))} parts left")
                    if monotonic() > deadline:
                        break
        except KeyboardInterrupt:
            note(f"Replay the smallest so far with: {self._save(failure)}")
            raise
        return failure

    def _save(self, failure: Failure) -> str:
        """Gives the command that replays it, or else says why there is none."""
        case, path = failure.case, self.replay
        if path is None:
            path = self.out / f"failure-{case.config.arch}-{case.seed}-{case.digest[:8]}.json"
            try:
                write_whole(path, stored.dumps(failure, self.engine).encode())
            except OSError as error:
                return f"the same command and another --out ({error})"
        return shlex.join(["warpfront", "verify", "--replay", str(path)])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
