"""Which entities the caller may see. An agent sees its own mail, and attempts that bear on it."""

from gitmesh.domain.core import rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.mail import messages
from gitmesh.domain.memory import attempts
from gitmesh.records import ids
from gitmesh.store.tables import Sql


def of_entity(tx: Tx) -> Sql:
    """Return the condition on a column `entity` that the caller may see it."""
    conditions = {
        ids.ATTEMPT: attempts.TABLE.has_sql("entity", attempts.visible(tx)),
        ids.MESSAGE: messages.TABLE.has_sql("entity", messages.visible(tx)),
        ids.DRAFT: None,
    }
    return rows.by_letter("entity", conditions)
