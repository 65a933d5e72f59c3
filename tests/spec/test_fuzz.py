from support.spec_fuzzer import fuzz


def test_any_text_gives_sound_models_or_located_errors():
    accepted, faults = fuzz(2000, seed=0)
    assert faults == {}
    assert accepted > 100
