import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkb.errors import PkbError
from pkb_identity.accounts import names
from pkb_identity.authentication.rate_limiter import LoginRateLimiter


class FakeClock:
    now = 1000.0

    def __call__(self):
        return self.now


def exhaust_rate_limit(limiter, account, address):
    for _ in range(8):
        limiter.record_attempt(account, address)


def test_ninth_and_tenth_attempts_each_wait_60_seconds():
    limiter = LoginRateLimiter(clock=(clock := FakeClock()))
    exhaust_rate_limit(limiter, "ada", "192.0.2.1")
    for _ in range(2):
        with pytest.raises(PkbError, match="60 seconds"):
            limiter.record_attempt("ada", "192.0.2.1")
        clock.now += 60
        limiter.record_attempt("ada", "192.0.2.1")


@pytest.mark.parametrize(
    ("first", "second", "is_limited"),
    [
        (("ada", "192.0.2.1"), ("bo", "192.0.2.1"), False),
        (("ada", "192.0.2.1"), ("ada", "192.0.2.2"), False),
        (("ada", "::ffff:192.0.2.1"), ("ada", "::ffff:192.0.2.2"), False),
        (("ada", "2001:db8::1"), ("ada", "2001:db8:0:1::1"), False),
        (("ada", "2001:db8::1"), ("ada", "2001:db8::2"), True),
    ],
)
def test_rate_limit_applies_per_account_and_host(first, second, is_limited):
    limiter = LoginRateLimiter()
    exhaust_rate_limit(limiter, *first)
    with pytest.raises(PkbError) if is_limited else contextlib.nullcontext():
        limiter.check_limit(*second)


def test_rate_limiter_size_is_bounded_by_its_capacity():
    limiter = LoginRateLimiter(capacity=100)
    for number in range(1000):
        limiter.record_attempt(f"user {number}", "192.0.2.1")
    assert len(limiter) == 100


@given(st.lists(st.integers(0, 90), max_size=60))
def test_rate_limit_allows_burst_of_8_then_1_per_minute(delays):
    limiter, attempt_count = LoginRateLimiter(clock=(clock := FakeClock())), 0
    for delay in delays:
        clock.now += delay
        with contextlib.suppress(PkbError):
            limiter.record_attempt("ada", "192.0.2.1")
            attempt_count += 1
    assert min(len(delays), 8) <= attempt_count <= 8 + sum(delays) // 60


@given(st.text())
def test_username_normalization_is_idempotent(username):
    assert names.normalize_username(names.normalize_username(username)) == names.normalize_username(
        username
    )
