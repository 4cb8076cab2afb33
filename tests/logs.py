"""Small seeded logs, full of pairs near the threshold."""

import random
from datetime import date, timedelta

from asound_stream.scorers import SCORERS


def small_log(seed, *, size=1500, order="time", links=False):
    """Entities act in bursts at places of varied popularity, and some copy others at varied rates."""
    rng = random.Random(seed)
    entities = [f"e{k}" for k in range(rng.choice([30, 90, 200]))]
    places = [f"p{k}" for k in range(rng.choice([100, 400, 2000]))]
    activity, popularity = (
        [1 / (k + 3) ** rng.uniform(0.3, 1) for k in range(len(ids))] for ids in (entities, places)
    )
    copiers = [
        (rng.choice(entities), rng.choice(entities), rng.uniform(0.2, 1)) for _ in range(len(entities) // 4)
    ]
    copiers += [(rng.choice(entities[:20]), f"puppet{k}", rng.uniform(0.3, 1)) for k in range(8)]
    events = []
    while len(events) < size:
        place, time = rng.choices(places, popularity)[0], rng.randrange(4000)
        for entity in rng.choices(entities, activity, k=rng.choice([1, 1, 1, 2, 6])):
            company = [
                entity,
                *(copier for leader, copier, rate in copiers if leader == entity and rng.random() < rate),
            ]
            if links and rng.random() < 0.3:
                events.append({"link": place, "entities": list(dict.fromkeys(company)), "time": time})
                continue
            for member in company:
                for repeat in range(rng.choice([1] * 12 + [2, 3, 14])):
                    events.append(
                        {
                            "entity": member,
                            "affiliation": place,
                            "time": time + rng.randrange(20) + 25 * repeat,
                        }
                    )
    keys = {
        "time": lambda event: event["time"],
        "late": lambda event: event["time"] + rng.expovariate(1 / 100),
        "entity": lambda event: (event.get("entity", ""), event["time"]),
        "newest": lambda event: -event["time"],
        "random": lambda _: rng.random(),
    }
    return sorted(events, key=keys[order])


def learn_in_batches(detector, events, seed):
    rng, alerts = random.Random(seed), []
    while events:
        size = rng.choice([1, 7, 50, 400])
        alerts += detector.learn_many(events[:size])
        events = events[size:]
    return alerts


def small_careers(seed, *, people=400):
    """Overlapping, simultaneous and open jobs in no strict order, with usual paths and a few tribes."""
    rng, events = random.Random(seed), []
    offices = [f"o{k}" for k in range(30)]
    popularity = [1 / (k + 20) for k in range(len(offices))]

    def job(person, office, start, end):
        start, end = (date(1990, 1, 1) + timedelta(days) for days in (start, end))
        stint = {"entity": person, "affiliation": office, "start": start.isoformat()}
        shape = rng.random()
        if shape < 0.3:
            events.append((start, stint))
        if shape > 0.05:
            events.append(
                (
                    end if shape < 0.3 else start + timedelta(rng.randrange(900)),
                    stint | {"end": end.isoformat()},
                )
            )

    for person in range(people):
        day = rng.randrange(3000)
        for office in rng.choices(offices, popularity, k=rng.choice([1, 1, 1, 2, 2, 3, 6])):
            length = rng.randrange(30, 1500)
            job(f"e{person}", office, day, day + length)
            day += rng.choice([0, length // 2, length, length + 40])
    for tribe in range(6):
        path, day = rng.sample(offices, rng.randrange(3, 12)), rng.randrange(3000)
        for member in range(rng.choice([2, 2, 3])):
            for k, office in enumerate(path):
                job(f"t{tribe}-{member}", office, day + 500 * k + rng.randrange(100), day + 500 * k + 480)
    return [event for _, event in sorted(events, key=lambda timed: timed[0])]


def small_records(seed, *, size=500):
    """Records with gaps, a constant feature and replacements; some nearly copy an earlier one."""
    rng, events = random.Random(seed), []
    for number in range(size):
        features = {f"f{k}": rng.gauss(10 * k, 1 + k) for k in range(7)}
        if events and rng.random() < 0.12:
            spread = rng.choice([0.01, 0.05, 0.2])
            features |= {
                name: rng.gauss(value, spread) for name, value in rng.choice(events)["features"].items()
            }
        features = {name: value for name, value in features.items() if rng.random() < 0.95} | {"flat": 1.0}
        entity = f"e{rng.randrange(number + 1) if rng.random() < 0.1 else number}"
        events.append({"entity": entity, "features": features, "time": number})
    return events


def log_for(scorer, seed):
    makers = {"affiliations": small_log, "dated stints": small_careers, "features": small_records}
    return makers[SCORERS[scorer].input](seed)
