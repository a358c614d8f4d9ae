"""The official SDK's two ways to pass an argument and yet leave it out."""

from typing import Final, Literal


class Omit:
    """Leaves an argument out. As a header's value, it removes that header."""

    def __bool__(self) -> Literal[False]:
        return False

    def __repr__(self) -> str:
        return "omit"

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> dict[str, object]:
        """Lets Pydantic validate the types that allow it."""
        return {"type": "is-instance", "cls": cls}


class NotGiven(Omit):
    """The older name, which means the same."""

    def __repr__(self) -> str:
        return "NOT_GIVEN"


omit: Final = Omit()
not_given: Final = NotGiven()
NOT_GIVEN: Final = not_given
