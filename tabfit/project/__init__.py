"""Creating, upgrading and rebuilding a study."""
