"""The many names of a language to one code."""

import re

from nli_helpers.errors import NLIError


def language_code(name: object) -> str:
    """`de` for `DE`, `de-AT`, `deu`, `ger` or `German`."""
    from babel import Locale
    from babel.core import get_global

    wanted = str(name).strip().casefold()
    tag = re.split(r"[-_]", wanted)[0]
    english = {code: n for code, n in Locale("en").languages.items() if "_" not in code}
    code = get_global("language_aliases").get(tag, tag).split("_")[0]
    if code in english:
        return code
    for code, language in english.items():
        if wanted == language.casefold():
            return code
    raise NLIError(f"Unknown language {name!r}. Give a code such as en or de, or its English name.")
