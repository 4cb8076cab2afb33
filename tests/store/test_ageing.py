from asound_stream.store.ageing import MARKS, Ageing


def test_alerts_expire_a_retention_after_they_were_raised_and_the_marks_stay_few():
    ageing = Ageing()
    for clock in range(5000):
        ageing = ageing.advanced(clock, 10 * clock, retention=160)
    assert 10 * (4999 - 160 - 11) <= ageing.expired < 10 * (4999 - 160)
    assert len(ageing.marks) <= MARKS + 2


def test_the_newest_thousand_stay_until_others_follow_them():
    ageing = Ageing().advanced(0, 1200, 10).advanced(100, 1200, 10)
    assert ageing.expired == 200
    assert ageing.advanced(101, 5000, 10).expired == 1200


def test_a_clock_that_turns_back_expires_nothing_more_until_it_moves_on():
    ageing = Ageing().advanced(1000, 5000, 10).advanced(0, 6000, 10)
    assert ageing.expired == 0
    assert ageing.advanced(11, 9000, 10).expired == 6000
