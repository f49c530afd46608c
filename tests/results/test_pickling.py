import pickle

import cosim


def test_a_comparison_can_be_sent_to_another_process():
    result = cosim.compare("gyrobot/release", models=["exact"], overrides={"duration": 0.02})
    again = pickle.loads(pickle.dumps(result))
    assert again.verdict == result.verdict
    assert any(link.visuals for link in again.drawn().mechanism.links)
