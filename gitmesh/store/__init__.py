"""The log, the mailboxes, their index and their remote. It knows records, not what they mean."""
