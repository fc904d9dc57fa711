"""A question and its answer, as they travel."""

import msgspec

from duelrank.errors import Error, FitError, InputError, OptionError
from duelrank.questions.kinds import Kind
from duelrank.storage.errors import NotFound

SCHEDULERS = "questions"  # the box that every scheduler reads

_ERRORS = {kind.__name__: kind for kind in (NotFound, FitError, InputError, OptionError, Error)}


class Question(msgspec.Struct, frozen=True):
    board: str
    view: str  # or a part, as VIEW:VALUE
    operator: bool
    kind: Kind


class Request(msgspec.Struct, frozen=True):
    question: Question
    version: int  # of the ranking that the asker has seen
    revision: str  # of the board's options, as the asker saw them
    box: str  # for the answer


class Answer(msgspec.Struct, frozen=True):
    version: int  # of the ranking that it is about
    text: str  # a JSON document, or the message of an error
    error: str = ""

    @classmethod
    def refusing(cls, version: int, error: Error) -> "Answer":
        name = next(name for name, kind in _ERRORS.items() if isinstance(error, kind))
        return cls(version, str(error), name)

    def document(self) -> msgspec.Raw:
        """Raises what answering raised."""
        if self.error:
            raise _ERRORS.get(self.error, Error)(self.text)
        return msgspec.Raw(self.text)


class Reply(msgspec.Struct, frozen=True):
    request: Request
    answer: Answer
