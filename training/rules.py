"""What each rule of the policy gains: the scores of real boards with that rule switched off.

python -m training.rules build/fit/left-out FOLDER...
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import repeat
from math import inf
from pathlib import Path

from burstwatch.fitting.scoring import score
from burstwatch.fitting.sets import find_sets
from detection.methods.live.method import LiveMethod
from detection.records import DAY
from detection.tuning import Policy

# The sets leave their first weeks unlabelled, so the rule for new boards is tried by starting them afresh.
NEW_EVERY = 10 * DAY
WITHOUT = {
    "all rules": (Policy(), inf),
    "shared posts": (Policy(shared_posts=inf), inf),
    "like trouble": (Policy(same_trouble=inf, same_hot_trouble=inf), inf),
    "hot emergencies": (Policy(hot=0), inf),
    "large emergencies": (Policy(large_emergency=inf), inf),
    "like terms": (Policy(same_story=inf), inf),
    "lasting trouble": (Policy(same_lasting_trouble=inf), inf),
    "second incidents": (Policy(second_incident_posts=inf), inf),
    "rituals": (Policy(same_ritual=inf), inf),
    "all rules, on new boards": (Policy(), NEW_EVERY),
    "caution on new boards": (Policy(warm_up_odds=1), NEW_EVERY),
}


def main(left_out: Path, *folders: Path) -> None:
    sets = find_sets(folders)
    models = [str(left_out / labelled.name) for labelled in sets]
    print("| without | right alerts | wrong | right topics | wrong |\n|---|---|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for rule, (policy, new_every) in WITHOUT.items():
            method = partial(LiveMethod, policy=policy)
            counts = list(pool.map(score, sets, models, repeat(method), repeat(new_every)))
            alerts = sum((its["alerts"] for its in counts), Counter[str]())
            calm = (its["topics"] for its, of in zip(counts, sets, strict=True) if of.has_calm_stories)
            topics = sum(calm, Counter[str]())
            cells = rule, alerts["right"], alerts["wrong"], topics["right"], topics["wrong"]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
