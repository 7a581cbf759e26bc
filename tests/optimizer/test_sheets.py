import csv
import io
import math
import re

import numpy as np
import pytest

from optimizer.report.sheets import to_csv, write_csv


def read(data, delimiter=","):
    return list(csv.reader(io.StringIO(data.decode(), newline=""), delimiter=delimiter))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-2+3", "@SUM(A1)", "  =1", "\uff1d1", "\ufeff=1", "-5"])
def test_text_that_looks_like_a_formula_is_marked_as_text(text):
    assert read(to_csv([text], [[text]])) == [[f"'{text}"]] * 2


@pytest.mark.parametrize("text", ["a;=1", "a\t=1", "\t=1", "a\n@b", "\r=1", 'a";=1;"', "a,=1"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_list_separator_makes_a_formula(text, delimiter):
    cells = [cell for row in read(to_csv(["a", "b"], [[1, text]]), delimiter) for cell in row]
    assert not any(re.match(r"\s*[=@]", cell) for cell in cells)


def test_numbers_stay_numbers_and_plain_text_is_untouched(tmp_path):
    row = [-5, -0.25, np.float64(-1.5), np.int64(-2), 0.1 + 0.2, -0.0, -math.inf, None, True, 'a-b, "é"=c']
    write_csv(tmp_path / "sheet.csv", "abcdefghij", [row])
    written = read((tmp_path / "sheet.csv").read_bytes())[1]
    assert written == ["-5", "-0.25", "-1.5", "-2", "0.3", "0", "", "", "true", 'a-b, "é"=c']
