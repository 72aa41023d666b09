"""GitHub's issues and comments, as `gh --json` and the REST API spell them."""

import re
from typing import Annotated

from pydantic import AfterValidator, AliasChoices, AliasPath, BaseModel, BeforeValidator, Field

from gitmesh.importers.moments import Moment

# Only these characters get into an id, which is shown where a stranger's words are not.
_ISSUE_URL = re.compile(
    r"https?://[\w.:-]{1,200}/(?:(?:api/v3/)?repos/)?([\w.-]{1,100}/[\w.-]{1,100})"
    r"/(issues|pull)/(\d{1,12})/?",
    re.ASCII,
)


def _issue_url(url: str) -> str:
    if not _ISSUE_URL.fullmatch(url):
        raise ValueError("it is not the address of an issue")
    return url


def _name(label: object) -> object:
    return label.get("name") if isinstance(label, dict) else label


def _listed(comments: object) -> object:
    """Return an issue's comments, or none if the REST API gave only their number."""
    return [] if comments is None or isinstance(comments, int) else comments


def reference(url: str) -> str:
    """Return an issue's id here, such as `octo/app#12`."""
    found = _ISSUE_URL.fullmatch(url)
    assert found
    return f"{found[1].lower()}#{found[3]}"


_IssueUrl = Annotated[str, AfterValidator(_issue_url)]
_LOGIN = AliasChoices(AliasPath("author", "login"), AliasPath("user", "login"))


class Comment(BaseModel):
    author: str | None = Field(None, validation_alias=_LOGIN)
    body: str | None = None
    created: Moment = Field(validation_alias=AliasChoices("createdAt", "created_at"))


class ListedComment(Comment):
    """A comment from the REST API, which lists them apart from their issues."""

    issue_url: _IssueUrl


class Issue(BaseModel):
    """`gh` leaves out the fields that it was not asked for."""

    url: _IssueUrl = Field(validation_alias=AliasChoices("html_url", "url"))
    title: str
    body: str | None = None
    author: str | None = Field(None, validation_alias=_LOGIN)
    labels: list[Annotated[str, BeforeValidator(_name)]] | None = None
    state: Annotated[str, Field(pattern="(?i)^(open|closed|merged)$")] | None = None
    closed: bool | None = None
    reason: str | None = Field(None, validation_alias=AliasChoices("stateReason", "state_reason"))
    created: Moment | None = Field(None, validation_alias=AliasChoices("createdAt", "created_at"))
    updated: Moment | None = Field(None, validation_alias=AliasChoices("updatedAt", "updated_at"))
    closed_at: Moment | None = Field(None, validation_alias=AliasChoices("closedAt", "closed_at"))
    comments: Annotated[list[Comment], BeforeValidator(_listed)] = []
    comment_count: object = Field(None, validation_alias="comments")
    pull_request: object = None

    @property
    def is_pull_request(self) -> bool:
        return self.pull_request is not None or self.url.rstrip("/").split("/")[-2] == "pull"

    @property
    def is_closed(self) -> bool | None:
        if self.state is None:
            return self.closed
        return self.state.lower() != "open"
