import json

import pytest


@pytest.fixture
def save(tmp_path):
    def save(name, *values, indent=None):
        lines = (json.dumps(value, indent=indent, ensure_ascii=False) + "\n" for value in values)
        (tmp_path / name).write_text("".join(lines), "utf-8")
        return tmp_path / name

    return save
