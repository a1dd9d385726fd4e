"""What each signal counts for. `make fit` writes this file."""

WEIGHTS = {
    "similarity": 1.0,
    "first_passage": 0.761,
    "word_match": 1.129,
    "statement": 0.797,
    "standing_need": 1.672,
    "distinctness": 0.56,
    "keywords": 1.076,
    "author": 0.384,
    "date": 0.719,
    "tells_time": 0.327,
    "role": 0.61,
    "thread": 0.417,
    "nearby_keywords": 0.736,
    "answers_question": 0.286,
    "occasion": 0.734,
    "length": 0.118,
}

RERANK_WEIGHTS = {
    "odds": 0.051,
    "own_text": -0.477,
}
