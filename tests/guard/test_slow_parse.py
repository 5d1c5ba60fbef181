from oracle_hook.guard.diff import describe


def test_a_file_that_outlasts_its_parsing_time_is_unreadable(monkeypatch):
    sound = "".join(f"it('é{n}', () => {{ expect(add({n})).toBe(3); }});\n" for n in range(200)).encode()
    assert len(describe("a.test.ts", sound).tests) == 200
    monkeypatch.setattr("oracle_hook.syntax._SECONDS_PER_BYTE", -1)
    assert describe("a.test.ts", sound) is None
