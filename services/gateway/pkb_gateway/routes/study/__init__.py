"""Reading and learning, under `/api/v1`."""

from pkb_gateway.routes.study import (
    books,
    cards,
    chapters,
    dictionary,
    review,
    space,
    study_aids,
    vocabulary,
)

MODULES = (dictionary, chapters, books, vocabulary, cards, study_aids, review, space)
