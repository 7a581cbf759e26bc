import pytest

from instances.importers.kubernetes.devices.device_selectors import SelectorError, selects, view_of
from tests.kube.devices import DRIVER, device

OWN, MEMORY = f"device.attributes['{DRIVER}']", f'device.capacity["{DRIVER}"].memory'
SPEC = device(3)
SPEC["attributes"] |= {"other.io/fast": {"bool": True}, "note": {"string": "device.attributes['x']"}}
VIEW = view_of(DRIVER, SPEC)


@pytest.mark.parametrize(
    "expression",
    [
        f"{OWN}.model == 'H100' && {OWN}.index in [1, 3]",
        "device.attributes['other.io'].fast",
        "!has(device.attributes['absent.io'].fast) && !('absent.io' in device.attributes)",
        f"{OWN}.note == \"device.attributes['x']\"",
        f"{MEMORY}.compareTo(quantity('80Gi')) == 0 && {MEMORY} == quantity('81920Mi')",
        f"{MEMORY}.isGreaterThan(quantity('9G')) && {MEMORY}.isLessThan(quantity('1Ti'))",
        f"{MEMORY}.asInteger() == 80 * 1024 * 1024 * 1024",
        f"{OWN}.driverVersion.isLessThan(semver('1.10.0')) && {OWN}.driverVersion.minor() == 2",
        f"{OWN}.driverVersion.isGreaterThan(semver('1.2.3-rc.1')) && semver('1.0.0-2').isLessThan(semver('1.0.0-10'))",
        f"cel.bind(own, {OWN}, own.model.lowerAscii().matches('^h[0-9]+$'))",
        f"{OWN}.?absent.orValue(0) == 0 && !device.allowMultipleAllocations",
    ],
)
def test_kubernetes_forms(expression):
    assert selects(expression, VIEW)
    assert not selects(f"!({expression})", VIEW)


@pytest.mark.parametrize(
    "expression",
    [
        f"{OWN}.absent == 1",
        f"{OWN}.index",
        f"{MEMORY}.isLessThan(semver('1.0.0'))",
        "quantity('lots') == quantity('1')",
        "url('x').getHost() == ''",
        "device.driver ==",
        "'\\n'",
        "'\ud800' == 'a'",
        "'\\x\ufeff' == 'a'",
        "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all(x, " * 9 + "true" + ")" * 9,
    ],
)
def test_what_has_no_answer_is_an_error(expression):
    with pytest.raises(SelectorError, match=r"\w"):
        selects(expression, VIEW)
