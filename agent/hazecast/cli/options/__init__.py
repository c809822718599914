"""Options that several commands share. They import nothing heavy, since the training commands' help needs them."""
