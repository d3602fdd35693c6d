"""The settings that say when a stream's utterance is over."""

from dataclasses import dataclass

from fewvox.errors import InputError

MAX_SECONDS = 600.0


@dataclass(frozen=True)
class Endpoints:
    """All in seconds of audio. The model's look-ahead adds to the delay of each."""

    command: float = 0.2
    """The pause after a command to which the grammar allows nothing to be added."""
    open_command: float = 0.4
    """The pause after a command that could go on."""
    pause: float = 0.6
    """The pause that ends any utterance: one that matched nothing, or one of n-grams or phones."""
    longest: float = 60.0
    """Speech that never pauses is cut at this length, so that memory is bounded."""
    after_wake: float = 5.0
    """How long a stream waits for speech after a wake word."""

    def __post_init__(self) -> None:
        # A command's confidence depends on whether speech goes on in the 0.2 s after it.
        if not (0.2 <= self.command <= self.open_command <= self.pause < self.longest <= MAX_SECONDS):
            raise InputError(
                f"The endpoints must run 0.2 <= command <= open_command <= pause < longest <= {MAX_SECONDS:g} seconds."
            )
        if not 0 < self.after_wake <= MAX_SECONDS:
            raise InputError(f"The wait after a wake word must be above 0 and at most {MAX_SECONDS:g} seconds.")
