"""How stations and agents are doing, judged from their messages, for `status`, `watch` and the page."""
