import time


def wait_until(condition, timeout=90):
    """Return the first truthy `condition()`. `timeout`, in seconds, only guards against hangs."""
    start_time = time.monotonic()
    while not (value := condition()):
        elapsed = time.monotonic() - start_time
        assert elapsed < timeout, f"the condition is still {value!r} after {timeout} s"
        time.sleep(min(0.01 + elapsed / 20, 0.2))
    return value
