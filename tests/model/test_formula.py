import pandas as pd
import pytest

import workbench as wb

DATA = pd.DataFrame({"height": [1.0, 2, 4, 3], "x": [0.0, 1, 0, 2], "t": [1.0, 3, 2, 5]})


@pytest.mark.parametrize(
    "term",
    [
        "I(__import__('pathlib').Path({path!r}).touch())",
        "open({path!r}, 'w')",
        "scale(x, '`' + str(open({path!r}, 'w')) + '`')",
        "np.save({path!r}, x)",
        "I(x.to_csv({path!r}))",
        "C(x, levels=open({path!r}, 'w'))",
        "C(x, contr.treatment(open({path!r}, 'w')))",
        "I([open({path!r}, 'w') for _ in x])",
        "I((lambda: open({path!r}, 'w'))())",
    ],
)
def test_a_formula_never_runs_code(term, tmp_path):
    term = term.format(path=str(tmp_path / "made"))
    for formula in (f"t ~ {term}", f"{term} ~ .", f"center({term}) ~ ."):
        with pytest.raises(wb.WorkbenchError):
            wb.mle(wb.Spec(formula), DATA)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("t ~ heigth", "Did you mean `height`"),
        ("t ~ log(hieght)", "Did you mean `height`"),
        ("t ~ . - hieght", "Did you mean `height`"),
        ("t ~ lg(x)", "`log`"),
        ("t ~ x**3", r"I\(x\*\*3\)"),
        ("t ~ (x)^2", r"I\(x\*\*2\)"),
        ("t ~ x**0.5", r"I\(x\*\*0.5\)"),
        ("t ~ log(x)**2", r"I\(log\(x\)\*\*2\)"),
        ("t ~ height:x**2", r"I\(x\*\*2\)"),
        ("t ~ x*x", r"I\(x\*\*2\)"),
        ("t ~ I(x^2)", r"write `\*\*`"),
        ("t ~ x/2", r"I\(\.\.\.\)"),
        ("t ~ 2:x", r"I\(2 \* x\)"),
        ("t ~ dose mg", "backticks"),
        ("t ~ x | height", "stands in brackets"),
        ("t + x ~ height", "Left of `~`"),
        ("t ~ t + x", "both sides"),
        ("t ~ 0", "no terms"),
        ("", "empty"),
        ("t ~", "no terms|empty|cannot be read"),
        ("t ~ I(x[0])", "only columns"),
        ("t ~ I(x * 9**9**9)", "not finite"),
        ("t ~ log(x, height)", "takes 1 argument"),
        ("t ~ log(poly(x, 2))", "stand alone"),
        ("t ~ poly(x, 3)", "3 distinct values"),
        ("t ~ scale(0 * x)", "constant"),
        ("t ~ bs(x, df=1)", "cannot be computed"),
        ("t ~ C(x, contr.treatment(7))", "baseline"),
    ],
)
def test_bad_formula_is_refused_with_the_way_out(formula, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.mle(wb.Spec(formula), DATA)


@pytest.mark.parametrize(
    "formula",
    [
        "t ~ " + " + ".join(["x"] * 5000),
        "t ~ " + "(" * 50 + "x" + ")" * 50,
        "t ~ I(" + "-" * 300 + "x)",
        "t ~ " + " * ".join(f"x{k}" for k in range(40)),
        "t ~ (" + " + ".join(f"x{k}" for k in range(30)) + ")**8",
        "t ~ (a + b)**1000000000",
        "t ~ " + " + ".join(["(a + b)**15"] * 200),
        "t ~ poly(x, 1000000000, raw=True)",
        "t ~ bs(x, df=1000000000)",
    ],
    ids=lambda formula: formula[:24],
)
def test_formula_past_a_limit_is_refused_without_data(formula):
    with pytest.raises(wb.WorkbenchError, match="limit"):
        wb.Spec(formula)
