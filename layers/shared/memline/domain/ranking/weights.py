"""What each signal counts for. `make fit` writes this file."""

WEIGHTS = {
    "similarity": 1.0,
    "first_passage": 0.812,
    "distinctness": 0.636,
    "keywords": 1.323,
    "author": 0.335,
    "date": 0.547,
    "tells_time": 0.297,
    "role": 0.402,
    "role_similarity": 0.652,
    "thread": 0.619,
    "nearby_keywords": 0.735,
    "answers_question": 0.255,
    "opens_thread": 0.104,
    "first_person": 0.116,
    "length": 0.093,
}

RERANK_WEIGHTS = {
    "odds": 0.051,
    "own_text": -0.477,
}
