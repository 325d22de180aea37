"""The numbers of the live method that are chosen and not fitted. Changing one of the search needs a refit."""

from typing import NamedTuple

from detection.records import DAY, HOUR


class Search(NamedTuple):
    # A post's alarm is its `report` score plus these shares of others. Disasters and protests are rarer, and
    # so tell more. A mere problem tells little, but orders the posts that say nothing else.
    grave_alarm: float = 1.5
    confirmation_alarm: float = 0.5
    problem_alarm: float = 0.15
    # Replies come in runs, which no Poisson count expects. One in an active thread counts as this share of a
    # voice, and its logarithm of alarm is this much lower.
    reply_weight: float = 0.4
    reply_handicap: float = 1.0
    # "Same here" says nothing alone, so a reply's meaning takes this much from the post that it answers.
    context: float = 0.7
    # Without threads, a post can only answer one of the last hour.
    chat_reach: float = HOUR
    # Longer pasts mislead, since boards grow and shrink.
    past: float = 30 * DAY
    # With fewer posts in its past, a board has no usual to be surprised against.
    least_past_posts: float = 30.0
    # What the past never had is still expected this often, in posts of the past and in any window.
    unseen_posts: float = 0.3
    least_expected: float = 0.06
    # A crowd must surprise both for the time and for the traffic: this is the weight of the first.
    time_weight: float = 0.85
    # Below these bars a trigger proposes nothing. They only save time: the judge's lie well above.
    crowd_level: float = 0.3
    crowd_bar: float = 5.0
    report_bar: float = 0.05
    confirmation_bar: float = 0.03
    chat_confirmation_bar: float = 0.3
    story_bar: float = 0.5
    term_bar: float = 6.0
    least_repliers: float = 4.0
    # Nor does it propose what is this far under its usual peak on the board. A busy thread must pass that.
    leeway: float = 3.0
    confirmation_leeway: float = 2.0
    term_leeway: float = 1.0
    busy_leeway: float = -0.01
    # A long thread gathers support by chance, so only what is over this many times the usual counts.
    idle_support: float = 2.0
    # A report may wait over a night or a weekend day for those who confirm it.
    confirmation_reach: float = 2 * DAY
    # The likeness of signatures at which two threads may be one story.
    link: float = 0.155
    # A bursting term is proposed again when its strength has grown by this factor.
    term_growth: float = 1.2
    # Unrelated posts this close together were released from a queue.
    batch_gap: float = 60.0
    # Posts this much alike have nearly the same words.
    repeat: float = 0.9
    # Past this a strength tells no more. Unbounded, it would make any flood an emergency, however calm.
    most_strength: float = 4.0


class Policy(NamedTuple):
    # The chances at which a candidate pages, and opens a topic.
    emergency_chance: float = 0.3
    topic_chance: float = 0.27
    # Twice the sensitivity multiplies all odds by this.
    sensitivity_odds: float = 3.0
    # A board that is warming up has little usual to go by, so its odds are divided by this.
    warm_up_odds: float = 3.0
    # A candidate with this share of its posts in a topic is more of that topic.
    shared_posts: float = 0.5
    # Trouble that comes back after this rest is a new incident. A subject may rest longer, but less than
    # a week, so that each round of a weekly ritual is seen as one.
    trouble_rest: float = 2 * DAY
    subject_rest: float = 5 * DAY
    # A second alert for one incident is the worse mistake, so trouble needs little likeness of meaning to
    # join an emergency, and less while that is hot. Calm talk joins a hot one by the same bar.
    same_trouble: float = 0.5
    same_hot_trouble: float = 0.25
    hot: float = 6 * HOUR
    # People describe an emergency of this many posts in all sorts of words, so while it is hot all trouble
    # counts as more of it.
    large_emergency: float = 25.0
    # An emergency is two if it falls into groups of so many threads each, both this alarming, whose posts are
    # this much more alike within a group than across, and whose terms are no more alike than this.
    second_incident_posts: float = 3.0
    second_incident_alarm: float = 0.2
    second_incident_gap: float = 0.22
    second_incident_terms: float = 0.1
    # The likeness of terms that continues any topic, and an emergency that has rested but is not dormant.
    same_story: float = 0.15
    same_lasting_trouble: float = 0.3
    # A topic repeats an earlier one if it comes on schedule and their terms are this much alike.
    same_ritual: float = 0.4
    # A topic reports again when it has grown by this factor and so many posts or, unless it is dormant, when
    # it grows after a pause.
    growth: float = 1.25
    least_growth: int = 2
    pause: float = 6 * HOUR
    emergency_pause: float = HOUR / 4


class Joining(NamedTuple):
    """When a post outside a topic's threads is close enough to join it."""

    # A term counts while it is this many times as common as usual.
    excess: float = 2.0
    # The post's head must hold this share of the squared weights of the topic's centre.
    share: float = 0.1
    # That share, plus so much of the likeness of their meanings, must reach this.
    meaning_weight: float = 1.0
    closeness: float = 0.6


class Life(NamedTuple):
    """From an incident's page to its all-clear. docs/incidents.md has what these do on real boards."""

    # A post says that it is fixed at this score. Any other is a report if it has this alarm, and more than is
    # usual on its board. Fainter ones are mostly talk about it, which goes on long after.
    fix: float = 0.5
    report: float = 0.2
    # The reports have stopped when a window holds no more than this share of the most that it has held.
    stragglers: float = 0.1
    # Only a flood is missed within hours, so all but the last window need such a peak. With half of it, one
    # all-clear in three came in a mere lull.
    windows: tuple[float, ...] = (3 * HOUR, DAY)
    least_peak: int = 30
    # On a forum, one "it works again" is all that comes. In a crowd one person's luck is not the end, so it
    # takes another for each so many reports of its worst day.
    reports_for_a_fix: int = 10
    most_fixes: int = 3
    # The time that people get to contradict a fix, to answer a page, and to hear that it is resolved.
    grace: float = HOUR / 2
    # It escalates when a day's reports are this many times those of its page, and so many.
    escalation: float = 5.0
    least_escalation: int = 25
    # It reopens at this share of the reports of its worst day, and so many. Each time, both double. Fewer
    # are mostly the next turn of a slow story.
    comeback: float = 0.5
    least_comeback: int = 8
    # A candidate that resembles a false alarm needs this many times the odds that it had. The factor has a
    # bound, so that
    # no run of dismissals makes a board deaf.
    dismissal_odds: float = 3.0
    most_dismissal_odds: float = 30.0
    # All trouble is close in meaning, so to resemble a false alarm a candidate must also share its terms.
    dismissed_terms: float = 0.15
    dismissed_meaning: float = 0.5
    # Two months, so that a monthly false alarm is known twice.
    dismissal_lasts: float = 63 * DAY


class Tuning(NamedTuple):
    search: Search = Search()
    policy: Policy = Policy()
    life: Life = Life()
    joining: Joining = Joining()
    # The paper's topic is a group of terms, and knows no meanings.
    paper_joining: Joining = Joining(excess=0.0, share=0.3, meaning_weight=0.0, closeness=0.3)


TUNING = Tuning()
