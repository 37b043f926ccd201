"""What people and their tools call the columns of a table, in lower case."""

import re


def _names(written: str) -> tuple[str, ...]:
    return tuple(written.split())


TEXT_NAMES = _names(
    "text sentence review content comment message msg tweet question utterance body document response reply"
    " input prompt query feedback"
)
LABEL_NAMES = _names("label labels category class target sentiment intent topic")
_FIRST_NAMES = _names("text premise sentence1 sentence_1 sentence_a question1 text_a text1 text_1")
PAIR_NAMES = _names("text_pair hypothesis sentence2 sentence_2 sentence_b question2 text_b text2 text_2")
"""Of a pair's second text."""
PAIRS = list(zip(_FIRST_NAMES, PAIR_NAMES, strict=True))
PROMPT_NAMES = _names("instruction prompt question query input inputs")
ANSWER_NAMES = _names("output completion response answer chosen targets")
CONVERSATION_NAMES = _names("messages conversations conversation")
BOOKKEEPING_NAMES = _names(
    "id idx index split fold lang language source date year month time timestamp created created_at"
    " updated_at author user username annotator annotation_id lead_time confidence weight"
)
"""Columns that have few values and are still no rival to one that is named like a label."""
OTHER_NAMES = _names(
    "id predicted prediction pred expected actual gold output instruction completion mood emotion rating"
    " polarity tag score stars"
)
"""Words that show a row to be a header, and do not say which column is which."""
CLASS_WORDS = _names(
    "positive negative neutral mixed pos neg neu spam ham other unknown yes no true false good bad"
)
"""Words that are labels, and so no column's name."""

LANGUAGES = _names(
    "english german french spanish italian portuguese dutch polish russian turkish arabic hindi chinese"
    " japanese korean deutsch français español src tgt trg translation"
)
LANGUAGE_CODE = re.compile("[a-z]{2,3}([-_][a-zA-Z]{2,4})?|[A-Z]{2,3}")

# pandas' "Unnamed: 0", R's V1, Spark's _c0, and Polars' and Excel's column_1.
AUTOMATIC_NAME = re.compile(r"(unnamed: |v|_c|col(umn)?[ _]?)\d+")


def header_names(*given: str | None) -> set[str]:
    """The usual names of columns, and those that the user gave."""
    flagged = (name.casefold() for name in given if name and not name.isdigit())
    return {*TEXT_NAMES, *LABEL_NAMES, *_FIRST_NAMES, *PAIR_NAMES, *OTHER_NAMES, *flagged}
