"""Right answers, and the ways in which one from the product can differ from them."""
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from tools.drills.agent import Json
from tools.lab.rig.sandbox import Process, Word

FAULT_KEYS = {"name", "probability", "severity", "where", "summary", "advice", "caused_by",
              "evidence", "culprits", "victims", "seconds_left", "stack"}
PARTY_KEYS = {"pid", "comm", "cgroup", "share", "processes", "stalled", "service", "user", "nice",
              "parent", "children"}
TIME_KEYS = {"state", "share", "on", "holder", "stack"}


@dataclass(frozen=True)
class Who:
    """A party that must have this name and one of these ids."""

    comm: str
    pids: Collection[int]

    def matches(self, party: Json | None) -> bool:
        return party is not None and party["pid"] in self.pids and party["comm"] == self.comm


def who(comm: str, *processes: Process) -> Who:
    return Who(comm, {process.pid for process in processes})


def holds(text: str | None, part: Word) -> bool:
    """As a whole word or path, so that loop1 is not found in loop12."""
    return bool(re.search(rf"(?<!\w){re.escape(str(part))}(?![\w/])", text or ""))


def names_function(answer: Json, pattern: str) -> bool:
    return any(re.fullmatch(pattern, function) for function in answer.get("stack") or ())


def missing_keys(answer: Json, keys: set[str], parties: Sequence[Json]) -> Iterator[str]:
    missing = (keys - set(answer)).union(*(PARTY_KEYS - set(party) for party in parties))
    if missing:
        yield f"JSON lacks {', '.join(sorted(missing))}"


def describe_party(party: Json) -> str:
    return f"{party['comm']}[{party['pid']}]"


def describe_stack(answer: Json) -> str:
    return f", in {' < '.join(answer['stack'][:6])}" if answer.get("stack") else ""


def describe_finding(finding: Json) -> str:
    culprits = " ".join(map(describe_party, finding["culprits"][:3])) or "none"
    return (f"{finding['name']} {finding['severity']} at {finding['where']}, culprit {culprits}"
            + describe_stack(finding))


def describe_time(entry: Json) -> str:
    return (f"{entry['share']:.0%} {entry['state']}" + (f" on {entry['on']}" if entry["on"] else "")
            + (f", holder {describe_party(entry['holder'])}" if entry["holder"] else "")
            + describe_stack(entry))


@dataclass(frozen=True)
class Fault:
    """A right finding. What is left out is not judged."""

    name: str  # or several that are as good, joined by |
    where: Sequence[Word] = ()
    culprit: Who | None = None
    innocent: Sequence[str] = ()  # names that must not be among the culprits
    victim: Who | None = None
    function: str = ""  # a pattern for one in the stack
    says: str = ""  # a pattern in the summary
    caused_by: str = ""
    seconds_left: float = 0  # a forecast of at most this

    def __str__(self) -> str:
        parts = {"at": " ".join(map(str, self.where)),
                 "culprit": self.culprit and self.culprit.comm,
                 "not": " or ".join(self.innocent), "victim": self.victim and self.victim.comm,
                 "in": self.function, "saying": self.says, "caused by": self.caused_by,
                 "seconds left at most": round(self.seconds_left)}
        return ", ".join([self.name, *(f"{key} {text}" for key, text in parts.items() if text)])

    def is_named(self, finding: Json) -> bool:
        return finding["name"] in self.name.split("|")

    def is_placed(self, finding: Json) -> bool:
        return all(holds(finding["where"], part) for part in self.where)

    def mistakes(self, finding: Json, counts: Callable[[Json], bool]) -> Iterator[str]:
        """`counts` says which culprits are ranked."""
        culprits = [party for party in finding["culprits"] if counts(party)]
        yield from missing_keys(finding, FAULT_KEYS, finding["culprits"] + finding["victims"])
        if not self.is_placed(finding):
            yield "the place is wrong"
        if self.culprit and not any(map(self.culprit.matches, culprits[:1])):
            yield f"the first culprit is not {self.culprit.comm}{sorted(self.culprit.pids)}"
        yield from (f"{party['comm']} is blamed" for party in culprits
                    if party["comm"] in self.innocent)
        if self.victim and not any(map(self.victim.matches, finding["victims"])):
            yield f"{self.victim.comm} is not among the victims"
        if self.function and not names_function(finding, self.function):
            yield f"the stack lacks {self.function}"
        if not re.search(self.says, finding["summary"]):
            yield f"the summary is: {finding['summary']}"
        if self.caused_by and finding["caused_by"] != self.caused_by:
            yield f"caused_by is {finding['caused_by']}"
        left = finding.get("seconds_left")
        if self.seconds_left and (left is None or not 0 <= left <= self.seconds_left):
            yield f"seconds_left is {left}"
