"""Groups flags into causes, so that one fault is one finding."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from wxaudit.physics.statistics.estimates import metric_of
from wxaudit.physics.verdict.flags import Flag

Test = Callable[[Flag], bool]


@dataclass
class Cause:
    kind: str
    signs: list[Flag]
    """The flags that show the cause itself."""
    effects: list[Flag] = field(default_factory=list)
    """Those that it explains."""

    @property
    def flags(self) -> list[Flag]:
        return self.signs + self.effects

    @property
    def variables(self) -> set[str]:
        return inputs_of_all(self.signs)

    @property
    def levels(self) -> set[float]:
        return {level for flag in self.signs for level in flag.levels}


def inputs_of_all(flags: Iterable[Flag]) -> set[str]:
    return {variable for flag in flags for variable in flag.inputs}


class Unexplained:
    """The flags that no cause has claimed yet."""

    def __init__(self, flags: Iterable[Flag]) -> None:
        self.flags = list(flags)

    def take(self, test: Test) -> list[Flag]:
        taken: list[Flag] = []
        left: list[Flag] = []
        for flag in self.flags:
            (taken if test(flag) else left).append(flag)
        self.flags = left
        return taken

    def showing(self, symptom: str) -> list[Flag]:
        return self.take(lambda flag: flag.symptom == symptom)


def small_scale_effect(variables: Collection[str]) -> Test:
    """What noise or blur in these variables does to the checks that read them."""

    def explained(flag: Flag) -> bool:
        large_scale = flag.symptom in ("bias", "step") or (
            flag.address.band == "synoptic" and flag.symptom == "excess"
        )
        return not flag.inputs.isdisjoint(variables) and not large_scale

    return explained


def group(left: Unexplained) -> list[Cause]:
    """In order of how surely each symptom names its cause."""
    causes = []
    if signs := left.showing("noise"):
        causes.append(noise := Cause("noise", signs))
        noisy = small_scale_effect(noise.variables)
        noise.effects = left.take(lambda flag: flag.symptom != "smooth" and noisy(flag))
        # Strong noise leaks into every band; it is a cause of its own only where it dominates.
        leaky = {(flag.address.check, flag.address.level) for flag in noise.effects}
        noise.effects += left.take(
            lambda flag: (
                flag.symptom == "excess" and (flag.address.check, flag.address.level) in leaky
            )
        )
    if signs := left.showing("smooth"):
        causes.append(blur := Cause("over_smoothing", signs))
        blur.effects = left.take(small_scale_effect(blur.variables))
    if signs := left.showing("step"):
        causes.append(seam := Cause("seam", signs))
        seam.effects = left.take(
            lambda flag: flag.zone in ("seam", "all") and not flag.inputs.isdisjoint(seam.variables)
        )
    if signs := left.showing("bias"):
        causes.append(bias := Cause("bias", signs))
        bias.effects = left.take(lambda flag: flag.address.check in ("hydrostatic", "lapse_rate"))

    in_mesh = {flag.address.check for flag in left.flags if flag.zone in ("fine", "coarse")}
    at_seam = {flag.address.check for flag in left.flags if flag.zone == "seam"} - in_mesh
    if signs := left.take(lambda flag: flag.address.check in at_seam and flag.symptom == "excess"):
        if seams := [cause for cause in causes if cause.kind == "seam"]:
            seams[0].effects += signs
        else:
            causes.append(Cause("seam", signs))

    kinds = dict.fromkeys(metric_of(flag.address).kind for flag in left.flags)
    return causes + [
        Cause(kind, [flag for flag in left.flags if metric_of(flag.address).kind == kind])
        for kind in kinds
    ]
