"""`mesh land`: a merge queue with no server. `land` is the way in.

| Module | Its job |
|---|---|
| `rounds` | The steps in their order, again whenever the target has moved |
| `destinations` | Where the tasks go: the target on its remote, or in this clone |
| `entries` | The options, and each task's entry with its outcome |
| `selection` | Which tasks are taken, and which are postponed |
| `ordering` | In which order |
| `preview` | That order alone, for the board |
| `methods`, `messages` | The commits that land one task, and their words |
| `workbench` | Merging tasks onto the target, in a scratch worktree |
| `queue` | Testing tasks together, and bisecting |
| `blame` | What a task conflicted or failed with |
| `moving` | Moving the target to what has passed |
| `proposing` | Pull requests, in place of moving the target |
| `recording` | Closing tasks, and sending them back |
"""

from gitmesh.flows.landing.entries import SENT_BACK, Options
from gitmesh.flows.landing.rounds import land, land_as_seen

__all__ = ["SENT_BACK", "Options", "land", "land_as_seen"]
