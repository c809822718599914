"""The daily outlook: its features, its small recurrent network, and the index that follows."""
