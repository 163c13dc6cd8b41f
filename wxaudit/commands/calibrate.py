"""`wxaudit calibrate`: learns what is normal from a trusted archive."""

from argparse import Namespace

from wxaudit.arguments import check_outputs, options_from
from wxaudit.physics.audit.calibrating import calibrate
from wxaudit.physics.audit.request import Executor, Source
from wxaudit.physics.core.profile import load_profile
from wxaudit.terminal import plain_console, progress_bar


def main(args: Namespace) -> int:
    """Writes the profile, and says what it covers."""
    options = options_from(args)
    check_outputs(args, options)
    earlier = load_profile(args.extend) if args.extend else None
    with progress_bar() as progress:
        executor = Executor(workers=args.workers)
        profile = calibrate(Source(args.paths), options, earlier, executor, progress)
    profile.save(args.out)
    console = plain_console()
    console.print(
        f"Wrote {args.out}: {len(profile.normals)} measurements from {profile.times} times over "
        f"{profile.days:.3g} days ({', '.join(profile.seasons)}), on {profile.grid}."
    )
    for note in profile.notes:
        console.print(note)
    if profile.shortfall:
        console.print(f"No audit can use it yet: {profile.shortfall}.")
    return 0
