import re
from pathlib import Path

from instances.importers.kubernetes.settings import Dispatch, Learning, NodeFacts, Pool, Settings, load_settings

PAGE = (Path(__file__).parents[3] / "docs/kubernetes/settings.md").read_text()


def test_the_tables_of_settings_have_every_field_and_no_other():
    listed = {name for cell in re.findall(r"^\| (`.*?) \|", PAGE, re.MULTILINE) for name in re.findall(r"\w+", cell)}
    assert listed == {name for model in (Settings, NodeFacts, Pool, Dispatch, Learning) for name in model.model_fields}


def test_the_example_is_a_config_file(tmp_path):
    (path := tmp_path / "berth.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    assert load_settings(path).pools["a100"].boot_time == 240
