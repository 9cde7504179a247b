"""Each stage of reading prose, by itself."""

from itertools import permutations

from payloadlint.prose.tokens import Vocabulary


def tagged(words, text):
    return [(token.text, token.tags) for token in words.tokenize(text, 0, len(text))]


def test_the_order_of_texts_never_matters():
    texts = ["a 4- or 5-line paragraph", "4 PRs failing", "5- `4` [4 x] - etc. etc"]
    alone = {text: tagged(Vocabulary(()), text) for text in texts}
    for order in permutations(texts):
        words = Vocabulary(())
        assert {text: tagged(words, text) for text in order} == alone
