"""Goes back to a greedy search's close calls, where the path that it took turned out badly.

A beam mends the same errors, such as "retrievalities" for "were trivialities", but pays for its
other rows at every token. Here a runner-up is followed only until it rejoins the text.
"""

from collections.abc import Callable

from asr_runtime.models.seq2seq.hypothesis import Hypothesis
from asr_runtime.models.seq2seq.protocol import Decoder
from asr_runtime.models.seq2seq.rules import Rules

# A runner-up is tried if its log-probability leads that of the chosen token and the next few.
TOKENS_AHEAD = 4
LEAST_LEAD = 0.1
LONGEST_DETOUR = 12  # Tokens, on either path.
SHARED_TOKENS = 2  # The paths have met once they agree on this many.
MOST_DETOURS = 0.2  # For each token, so that noise cannot cost much more than speech.


def backtrack(
    decoder: Decoder, opening: int, found: Hypothesis, rules: Rules, check: Callable[[], None]
) -> Hypothesis:
    """The decoder holds `opening` tokens and then those that were found."""
    if not found.ended:
        return found
    leads = {at: _lead(found, at, rules) for at in range(len(found.tokens))}
    best = sorted(leads, key=leads.__getitem__)[-max(round(MOST_DETOURS * len(leads)), 2) :]
    # From the end, since a detour overwrites the cache from its start on.
    for at in sorted(best, reverse=True):
        if min(leads[at], _lead(found, at, rules)) >= LEAST_LEAD:
            check()
            decoder.rewind(opening + at)
            found = _detour(decoder, found, at, rules) or found
    return found


def _lead(found: Hypothesis, at: int, rules: Rules) -> float:
    token, logprob = found.runners_up[at]
    if token == rules.end_token or not rules.changes_words(found.tokens[at], token):
        return 0.0
    return logprob - sum(found.logprobs[at : at + 1 + TOKENS_AHEAD])


def _detour(decoder: Decoder, found: Hypothesis, at: int, rules: Rules) -> Hypothesis | None:
    """The text with the runner-up at that place, if it rejoins and is likelier."""
    token, logprob = found.runners_up[at]
    path = Hypothesis(
        (token,), (logprob,), found.alignment[at : at + 1], ((token, logprob),), logprob
    )
    old = (*found.tokens[at:], rules.end_token)[:LONGEST_DETOUR]
    old_logprobs = found.logprobs[at : at + LONGEST_DETOUR]
    room = min(LONGEST_DETOUR, rules.limit - at)
    while not path.ended and len(path.tokens) < room and path.total > sum(old_logprobs):
        step = decoder.advance([[path.tokens[-1]]])
        (choice,) = rules.choices(path, step, 0, 1)
        path = rules.extend(path, choice, step.row_alignment(0), choice)
        if met := _meeting(old, (*path.tokens, rules.end_token) if path.ended else path.tokens):
            is_likelier = path.total > sum(old_logprobs[:met])
            return _spliced(found, at, at + met, path) if is_likelier else None
    return None


def _meeting(old: tuple[int, ...], new: tuple[int, ...]) -> int:
    """How many of the old tokens the new ones replace, or 0 if they do not end as any of them."""
    ends = range(SHARED_TOKENS, len(old) + 1)
    same = (end for end in ends if old[end - SHARED_TOKENS : end] == new[-SHARED_TOKENS:])
    return min(same, key=lambda end: abs(end - len(new)), default=0)


def _spliced(found: Hypothesis, first: int, last: int, path: Hypothesis) -> Hypothesis:
    logprobs = found.logprobs[:first] + path.logprobs + found.logprobs[last:]
    return found._replace(
        tokens=found.tokens[:first] + path.tokens + found.tokens[last:],
        logprobs=logprobs,
        alignment=found.alignment[:first] + path.alignment + found.alignment[last:],
        runners_up=found.runners_up[:first] + path.runners_up + found.runners_up[last:],
        total=sum(logprobs),
    )
