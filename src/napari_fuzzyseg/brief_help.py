"""Keeps `help()` of a public class to what its users need."""


class BriefHelp(type):
    """A metaclass whose classes list only the members named in their `_shown_in_help`.

    `help` describes whatever `dir` lists, which for a pydantic model is 500 lines of machinery.
    Every member still works, and instances list them all.
    """

    def __dir__(cls) -> list[str]:
        return list(getattr(cls, "_shown_in_help", ()))
