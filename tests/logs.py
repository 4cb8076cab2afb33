"""Small seeded logs, full of pairs near the threshold."""

import random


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
