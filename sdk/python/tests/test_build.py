from build import stage


def test_only_what_is_imported_can_reach_a_plugin(tmp_path):
    files = {
        "tools.py": b"\xef\xbb\xbfimport json, helper\r\ndef f():\r\n    from shop.prices import tea\r\n",
        "helper.py": b"def newer() -> $: ...\nfrom deep import (\n    a,\n)\n",
        "deep.py": b"lazy import later",
        "later.py": b"",
        "shop/prices.py": b"from . import unrelated",
        "shop/prices.csv": b"",
        "shop/.env": b"",
        "unrelated.py": b"",
        ".env": b"",
        "notes.txt": b"",
    }
    project, into = tmp_path / "project", tmp_path / "stage"
    for name, content in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(content)
    stage(project, into)
    staged = {path.relative_to(into).as_posix() for path in into.rglob("*") if path.is_file()}
    expected = {"tools.py", "helper.py", "deep.py", "later.py", "shop/prices.py", "shop/prices.csv"}
    assert {name for name in staged if not name.startswith("toolcell_sdk/")} == expected
