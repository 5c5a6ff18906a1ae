"""From an array and the facts about it to features that a method can use."""
