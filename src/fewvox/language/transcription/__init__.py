"""Writing speech down in the user's own spelling: the letter model, its training, and drafts."""
