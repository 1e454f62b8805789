from pathlib import Path

from enface.cli import options
from enface.cli.console import progress_bar, say


def demo(output: options.OutputFolder = Path("demo"), overwrite: options.Overwrite = False) -> None:
    """Frontalize a built-in clip, with a before-and-after video.

    The clip is a NASA portrait that is turned in 3D, so its motion is synthetic.

    \b
    Example:
      enface demo -o demo/
    """
    from enface.frontal.demo.api import demo as run_demo

    with progress_bar() as progress:
        written = run_demo(output, overwrite=overwrite, progress=progress)
    print(*written, sep="\n")
    say(f"open {output / 'preview.mp4'}. The motion is synthetic: a photo, turned in 3D")
