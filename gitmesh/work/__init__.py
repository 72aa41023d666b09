"""`mesh work`: the worker, which takes a task from being ready to its landing.

| Step | Module |
|---|---|
| What was asked for, and whether it can start | `options`, `preflight` |
| The loop, and what its threads share | `loop`, `worker`, `limits` |
| Which task is next, and whether it may run | `choosing`, `vouching`, `revivals`, `prerequisites` |
| Taking the hold, after any killed worker | `taking`, `assignments`, `recovering` |
| One task's steps in order, and what they share | `steps`, `job` |
| Getting its worktree ready | `preparing`, `worktrees`, `earlier_work` |
| One try, and starting its agent | `trying`, `prompt`, `launching`, `agent_process` |
| Saving its work | `byproducts`, `committing`, `pushing` |
| Judging the work, recording that, and counting its cost | `judging`, `journal`, `accounting` |
| Submitting, blocking or relaying it | `outcomes` |
| An epic, which needs no agent | `epics` |
| Landing it, and tidying up | `review_rules`, `lander`, `cleaning` |
| What it says at its end | `report` |

A worker keeps nothing for the next one. Each step reads from the mesh and from git how far a task
has come, so going on after a kill is the same as going on after a review.
"""
