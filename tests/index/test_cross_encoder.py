import numpy as np
import psutil
import pytest

from pkb.common.settings import Settings
from pkb.errors import PkbError
from pkb_index.inference import compiled_cache
from pkb_index.inference.calibration_texts import VALIDATION_PAIRS
from pkb_index.inference.cross_encoder import RELEVANCE_MODEL, CrossEncoder, Policy
from testkit.polling import wait_until


def list_workers():
    children = psutil.Process().children()
    return [p for p in children if p.status() != "zombie" and RELEVANCE_MODEL in p.cmdline()]


def test_model_is_loaded_on_first_use_and_after_a_crash_and_is_released_when_idle():
    directory = compiled_cache.ensure_cross_encoder_compiled(RELEVANCE_MODEL, Settings().cache)
    encoder = CrossEncoder(RELEVANCE_MODEL, Policy(200, 200, 3, 0))
    assert list_workers() == []
    logits = encoder.score_pairs(VALIDATION_PAIRS)
    reference = np.load(directory / compiled_cache.REFERENCE_FILE)
    assert logits == pytest.approx(reference, abs=1)

    (worker,) = list_workers()
    assert not any("libtorch" in mapping.path for mapping in worker.memory_maps())
    worker.kill()
    with pytest.raises(PkbError, match="cross-encoder failed"):
        encoder.score_pairs(VALIDATION_PAIRS)
    assert (encoder.score_pairs(VALIDATION_PAIRS) == logits).all()
    wait_until(lambda: list_workers() == [])


def test_missing_model_is_unavailable_and_is_not_retried_immediately(tmp_path, monkeypatch):
    monkeypatch.setenv("PERSONAL_KB_CACHE", str(tmp_path / "cache"))
    (tmp_path / "model").mkdir()
    encoder = CrossEncoder(str(tmp_path / "model"), Policy(200, 200, None, 0))
    first_attempt = encoder.start_loading()
    with pytest.raises(PkbError, match="not loaded"):
        encoder.score_pairs(VALIDATION_PAIRS)
    assert "has no config.json" in str(first_attempt.exception())
    assert encoder.start_loading() is first_attempt
