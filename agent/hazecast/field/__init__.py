"""What the page and the field commands know: how stations and agents are doing, and how to set one up."""
