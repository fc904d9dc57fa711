"""Tables whose header holds names and not fields, as tables of fields."""

from duelrank.errors import Error, InputError
from duelrank.readers.account import Account
from duelrank.readers.contests import wide
from duelrank.readers.matrix import as_results
from duelrank.readers.request import Request
from duelrank.readers.tables import Table, held


def reshaped(table: Table, request: Request, account: Account, error: Error) -> Table:
    """Raises the error, which is why no layout fits, unless it is a matrix or a wide table."""
    label = wide.label_of(table, request)
    table = held(table) if label else table
    if results := as_results(table):
        account.remark("matrix", "a matrix was read as each row's wins over each column")
        return results
    try:
        longer = label and wide.lengthened(table, label, request, account)
    except InputError as doubt:
        raise InputError(f"{doubt}. Otherwise, {error}") from None
    if not longer:
        raise error
    return longer
