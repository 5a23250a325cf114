from umi_daemon.control.spoken_code import SpokenCode


def test_a_code_lasts_three_minutes_however_it_is_typed():
    code = SpokenCode(now_s=10)
    full_width = "".join(chr(0xFF10 + int(digit)) for digit in code.digits)
    assert code.accepts(f" {code.digits[:4]}-{code.digits[4:]}", "a", 190)
    assert code.accepts(full_width, "a", 190)
    assert not code.accepts(code.digits, "a", 190.1)


def test_five_guesses_use_up_one_address_and_no_other():
    code = SpokenCode(now_s=0)
    assert not any(code.accepts("1", "stranger", 0) for _ in range(1000))
    assert not code.accepts(code.digits, "stranger", 0)
    assert not any(code.accepts("1", "listener", 0) for _ in range(4))
    assert code.accepts(code.digits, "listener", 0)


def test_a_hundred_guesses_use_up_the_code():
    code = SpokenCode(now_s=0)
    assert not any(code.accepts("", str(address), 0) for address in range(100))
    assert not code.accepts(code.digits, "one more", 0)
