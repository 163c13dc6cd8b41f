"""Turns each cause into a finding that says where it is and what tests it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from wxaudit.physics.audit.plan import Plan
from wxaudit.physics.audit.scene import Scene
from wxaudit.physics.audit.skill import SkillSums, rms
from wxaudit.physics.checks.contract import all_checks
from wxaudit.physics.core.report import Finding
from wxaudit.physics.core.variables import UNITS
from wxaudit.physics.forecast.model import Moment
from wxaudit.physics.statistics.partition import SUM, WEIGHT
from wxaudit.physics.verdict import wording
from wxaudit.physics.verdict.causes import Cause
from wxaudit.physics.verdict.flags import FAIL, Flag, Ledger
from wxaudit.physics.verdict.intervention import Trial, filter_suspects
from wxaudit.physics.verdict.locating import Location, by_lead, growth, headline, locate

LIKE_RMSE = 1.1
WINDS = {"u", "v"}
TRIAL_CHECKS = ("geostrophic", "hydrostatic", "thermal_wind", "continuity", "column_divergence")


def in_order(names: Iterable[str], order: Iterable[str]) -> list[str]:
    present = set(names)
    return [name for name in order if name in present]


@dataclass
class Writer:
    plan: Plan
    ledger: Ledger
    skill: SkillSums
    scene_at: Callable[[Moment], Scene]
    packed: dict[str, set[float | None]]

    def finding(self, cause: Cause) -> Finding:
        location = locate(self.ledger, cause)
        sign = self._sign(cause, location)
        variables = self._blamed(cause, sign)
        effects = [flag for flag in cause.effects if flag.address.metric == "main"]
        effect = headline(effects, location) if effects else None
        sentences = ["The forecast blows up."] * (cause.kind == "instability")
        sentences.append(self._opening(cause, sign, variables, location))
        if effect:
            sentences.append(wording.departure(self.ledger, effect))
        trial = self._trial(cause, effect or sign, location) if cause.kind == "noise" else None
        sentences += [wording.trial_words(trial)] if trial else self._correction(sign)
        if cause.kind == "imbalance" and "noise" not in self.plan.checks:
            sentences.append("Noise can do this too, and the check noise was not run.")
        if location.members:
            sentences.append(f"Members affected: {wording.listed(map(str, location.members))}.")
        leads = sorted({moment.lead_hours for moment in self.plan.forecast.forecast.moments})
        if location.first_lead is not None and location.first_lead > leads[0]:
            sentences.append(f"It first shows at +{location.first_lead:g} h.")
        if trend := growth(
            self.ledger, effect if effect and effect.yardstick == "reference" else sign
        ):
            if cause.kind == "instability":
                trend.behaviour = "catastrophic"
            sentences.append(wording.growth_words(trend))
        small_scale = cause.kind in ("noise", "over_smoothing")
        return Finding(
            severity="fail" if any(flag.grade == FAIL for flag in cause.flags) else "warn",
            kind=cause.kind,
            message=" ".join(sentences),
            checks=in_order((flag.address.check for flag in cause.flags), all_checks()),
            regimes=location.regimes,
            variables=variables,
            levels_hpa=sorted(cause.levels, reverse=True),
            zones=location.zones,
            bands=["grid"] if small_scale else sorted({flag.address.band for flag in cause.signs}),
            members=location.members,
            first_lead_hours=leads[0] if len(leads) == 1 else location.first_lead,
            yardstick=sign.yardstick,
            intervention=trial and trial.result,
            growth=trend,
        )

    def _sign(self, cause: Cause, location: Location) -> Flag:
        """A changed gain or angle says more of an imbalance than its size does."""
        regressions = [
            flag
            for flag in cause.signs
            if flag.address.metric in ("gain", "angle") and location.holds(flag)
        ]
        levels = {flag.address.level for flag in regressions}
        widespread = regressions and len(levels) >= len(cause.levels) / 2
        return headline(regressions if widespread else cause.signs, location)

    def _blamed(self, cause: Cause, sign: Flag) -> list[str]:
        variables = cause.variables
        if cause.kind == "bias":
            # The one that is itself off against the reference, if skill was scored against it.
            sums = [self.skill.get(("temperature", level, None)) for level in sign.levels]
            offsets = [found[0, SUM] / found[0, WEIGHT] for found in sums if found is not None]
            both = self.ledger.comparison(sign.address.seen_in(frozenset({"level"})))
            if offsets and both and self.plan.truth is None and sign.yardstick == "reference":
                shift = both.forecast.mean[0, 0] - both.reference.mean[0, 0]
                warm = abs(np.mean(offsets)) > abs(shift) / 2
                variables = {"temperature" if warm else "geopotential"}
        elif cause.kind == "imbalance":
            failed = {flag.address.check for flag in cause.signs}
            common = set.intersection(*(set(all_checks()[name].inputs) for name in failed))
            variables = WINDS if sign.address.metric in ("gain", "angle") else common or variables
        elif cause.kind == "noise":
            variables = variables - self.plan.forecast.forecast.derived or variables
        return in_order(variables, UNITS)

    def _opening(self, cause: Cause, sign: Flag, variables: list[str], location: Location) -> str:
        every = self.plan.forecast.levels(*(cause.variables & WINDS or variables[:1] or ["u"]))
        where = wording.within(location.regimes, location.zones)
        where += wording.at_levels(cause.levels, every)
        names = wording.listed(variables or ["the forecast"])
        measure = f"{wording.cell_words(sign)} is {wording.against_yardstick(self.ledger, sign)}."
        amplitude = f"the amplitude of {sign.address.variable} under six grid spacings{measure}"
        if sign.symptom == "noise":
            rounded = sign.address.level in self.packed.get(sign.address.variable or "", ())
            reason = " The file's packing is coarse enough to explain it." if rounded else ""
            return f"There is grid-scale noise in {names}{where}: {amplitude}{reason}"
        if sign.symptom == "smooth":
            return f"The forecast is too smooth in {names}{where}: {amplitude}"
        if sign.symptom == "step":
            return f"The two meshes disagree on {names}{where}: the mean step{measure}"
        if sign.symptom == "bias":
            sides = {"thin" if flag.value < flag.standard else "thick" for flag in cause.signs}
            wrong = " or too ".join(sorted(sides))
            return (
                f"Layers are too {wrong} for their temperature{where}: "
                f"the mean hydrostatic residual{measure}"
            )
        if sign.address.metric == "gain" and sign.value < sign.standard / 2:
            return (
                f"The wind hardly follows the height contours{where}, as when a component is "
                f"reversed or the fields do not belong together: its gain{measure}"
            )
        if sign.address.metric == "gain":
            side = "strong" if sign.value > sign.standard else "weak"
            return (
                f"The wind that follows the height contours is too {side}{where}, as when winds "
                f"are scaled or displaced: its gain on the geostrophic wind{measure}"
            )
        if sign.address.metric == "angle":
            return (
                f"The wind crosses the height contours{where}, as when its frame is wrong: its "
                f"angle to the geostrophic wind{measure}"
            )
        balanced = " It is more balanced than the atmosphere." * (sign.symptom == "deficit")
        spread = f" It is out of tolerance{where}." * (len(cause.levels) > len(sign.levels))
        return wording.departure(self.ledger, sign) + balanced + spread

    def _trial(self, cause: Cause, flag: Flag, location: Location) -> Trial | None:
        level = headline(cause.signs, location).address.level
        checks = [flag.address.check, *TRIAL_CHECKS]
        for name in (name for name in checks if name in TRIAL_CHECKS and name in self.plan.checks):
            if suspects := cause.variables.intersection(all_checks()[name].inputs):
                address = (
                    flag.address
                    if name == flag.address.check
                    else flag.address._replace(check=name, level=level, band="grid")
                )
                place = location.regimes[0], location.zones[0]
                scene = self.scene_at(self._worst_moment(headline(cause.signs, location), location))
                return filter_suspects(scene, suspects, address, *place)
        return None

    def _worst_moment(self, sign: Flag, location: Location) -> Moment:
        leads, values = by_lead(self.ledger, sign)
        lead = leads[np.argmax(values)] if len(leads) else None
        return max(
            self.plan.forecast.forecast.moments,
            key=lambda moment: (moment.member in location.members, moment.lead_hours == lead),
        )

    def _correction(self, sign: Flag) -> list[str]:
        """What undoing an offset or a scaling would leave; the sums give it without a re-read."""
        compared = {
            name: self.ledger.comparison(sign.address.of(name))
            for name in ("main", "wind", "balanced")
        }
        if sign.yardstick != "reference" or not (main := compared["main"]):
            return []
        before, target = main.forecast.value.item(sign.cell), main.reference.value.item(sign.cell)
        if sign.symptom == "bias":
            action = (
                f"Removing the offset of {wording.amount(sign, abs(sign.value - sign.standard))}"
            )
            square = before**2 - sign.value**2 + sign.standard**2
        elif sign.address.metric == "gain" and compared["wind"] and compared["balanced"]:
            wind, balanced = (
                term.forecast.value.item(sign.cell) ** 2
                for term in (compared["wind"], compared["balanced"])
            )
            factor = sign.standard / max(sign.value, 1e-9)
            action = f"Multiplying the winds by {wording.number(factor, 3)}"
            square = factor**2 * wind - factor * (wind + balanced - before**2) + balanced
        else:
            return []
        if not abs(square) ** 0.5 < max(before, 1.2 * target):
            return []
        units = all_checks()[sign.address.check].metrics["main"].units or ""
        was, now, goal = (wording.quantity(x, units) for x in (before, abs(square) ** 0.5, target))
        return [f"{action} takes the residual from {was} to {now}; the reference has {goal}."]

    def benchmark_violation(self, findings: Iterable[Finding]) -> Finding | None:
        """Good RMSE, broken physics: the first failure whose blamed variables score well."""
        for finding in findings:
            if finding.severity != "fail" or finding.kind in (
                "bad_data",
                "policy",
                "missed_regime",
            ):
                continue
            pairs = [
                (ours, theirs)
                for (name, level, lead), sums in self.skill.items()
                if name in finding.variables and lead is None
                if level is None or not finding.levels_hpa or level in finding.levels_hpa
                if (ours := rms(sums[1])) is not None and (theirs := rms(sums[2]))
            ]
            ratios = [ours / theirs for ours, theirs in pairs]
            if ratios and (ratio := float(np.sqrt(np.mean(np.square(ratios))))) <= LIKE_RMSE:
                message = (
                    f"RMSE would not show this: the RMSE of {wording.listed(finding.variables)}"
                    f" against the truth is {ratio:.2f} times the reference's, yet the forecast "
                    f"fails {wording.listed(finding.checks)}."
                )
                changes = {"kind": "benchmark_violation", "message": message, "yardstick": "truth"}
                return finding.model_copy(update=changes | {"intervention": None, "growth": None})
        return None
