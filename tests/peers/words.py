"""The word count as Wassette runs it."""

import wit


@wit.guest
class Words:
    def word_count(self, text: str) -> wit.Count:
        return wit.Count(len(text.split()))
