from hypothesis import strategies as st

_AWKWARD = [
    *" \n\t\x1c\xa0\u200b\u200d\u0301\ufe0f\ud800.,'’-#@%:米ก้ำ🙂🇵ʰ□",
    *["a", "A", "7", "n't", "'s", "St", "http://", "www."],
]
texts = st.lists(st.sampled_from(_AWKWARD) | st.characters(), max_size=30).map("".join)
