"""Operations of several steps, between which the lock is let go: the network, or a command."""
