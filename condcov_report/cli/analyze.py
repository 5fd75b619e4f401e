"""`analyze`: its options become an analysis file, which is then run."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import InputError
from .console import plain_messages
from .shared import Outputs, Seed, run_analyses, value_option

Text = str | None
Texts = list[str] | None


def analyze(
    data: Annotated[
        Path, Argument(metavar="DATA", help="A text, Excel, Parquet, R, Stata, SPSS or SAS file.")
    ],
    out: Outputs,
    response: Annotated[Text, value_option("Y", "The column to explain by all the others.")] = None,
    formula: Annotated[Text, value_option("F", "An R formula, such as 'y ~ log(a) + b'.")] = None,
    index: Annotated[
        Text, value_option("U", "Also fit coefficients that vary with this column.")
    ] = None,
    family: Annotated[Text, value_option("NAME", "gaussian, binomial or poisson.")] = None,
    cluster: Annotated[
        Text, value_option("ID", "The column of subjects, or 'none'. By default, one is sought.")
    ] = None,
    time: Annotated[Text, value_option("T", "The column that orders a time series.")] = None,
    lags: Annotated[
        Text, value_option("L", "Forecast from so many lags: a number, or auto.")
    ] = None,
    weights: Annotated[
        Text, value_option("W", "The column that counts each row's repeats.")
    ] = None,
    sampling_weights: Annotated[
        Text, value_option("W", "The column of a survey's weights.")
    ] = None,
    focus: Annotated[
        Texts, value_option("TERM", "With --index, the term that the study is about. Repeatable.")
    ] = None,
    absorb: Annotated[
        Texts, value_option("COLUMN", "With --index, fixed effects to take out. Repeatable.")
    ] = None,
    bends: Annotated[
        Texts, value_option("TERM", "With --index, a term whose effect may bend; auto or false.")
    ] = None,
    estimator: Annotated[
        Text, value_option("NAME", "Such as SAVE. By default, to suit the data.")
    ] = None,
    option: Annotated[
        list[str] | None,
        value_option("KEY=VALUE", "An estimator's option, such as n_components=2. Repeatable."),
    ] = None,
    check_with_r: Annotated[
        bool, Option("--check-with-r", help="Recompute the fit in R, and compare.")
    ] = False,
    no_diagnostics: Annotated[
        bool, Option("--no-diagnostics", help="Leave out the checks of rates and assumptions.")
    ] = False,
    no_appendix: Annotated[
        bool, Option("--no-appendix", help="Leave the appendix out of the PDF.")
    ] = False,
    seed: Seed = 0,
    title: Annotated[Text, value_option("TEXT", "The report's title.")] = None,
    author: Annotated[Text, value_option("TEXT", "The report's author.")] = None,
    notes: Annotated[Text, value_option("TEXT", "Your own words, for the first section.")] = None,
    export: Annotated[Text, value_option("DIR", "Also write each table and figure there.")] = None,
    templates: Annotated[Text, value_option("DIR", "Your own templates and CSS.")] = None,
    sep: Annotated[
        Text, value_option("CHAR", "What separates cells; also 'tab' or 'space'.")
    ] = None,
    decimal: Annotated[Text, value_option("CHAR", "The decimal mark: '.' or ','.")] = None,
    encoding: Annotated[Text, value_option("NAME", "Such as cp1252. By default, UTF-8.")] = None,
    skip_rows: Annotated[
        int | None, value_option("N", "How many rows stand above the header.")
    ] = None,
    sheet: Annotated[
        Text, value_option("NAME", "The sheet, or the data frame of an .rda file.")
    ] = None,
    no_header: Annotated[
        bool, Option("--no-header", help="The file has no names: call its columns V1, V2, ...")
    ] = False,
    missing: Annotated[
        Texts, value_option("CODE", "A code for missing values, or COLUMN=CODE. Repeatable.")
    ] = None,
) -> None:
    """Analyse a data file, and write its report."""
    with plain_messages():
        from ..analysis.spec import VERSION, Analysis

        if (response is None) == (formula is None):
            raise InputError("Give either --response COLUMN or --formula 'y ~ a + b'.")
        model = _given(estimator=estimator, response=response, formula=formula, weights=weights)
        model |= _given(index=index, family=family, cluster=cluster, time=time)
        model |= _given(lags=lags and _value(lags), sampling_weights=sampling_weights)
        model |= _given(focus=_one_or_list(focus), absorb=_one_or_list(absorb))
        if bends:
            model["bends"] = {"auto": "auto", "false": False}.get(" ".join(bends).lower(), bends)
        for setting in option or ():
            key, equals, value = setting.partition("=")
            key = key.strip().replace("-", "_")
            if not equals:
                raise InputError(f"--option takes KEY=VALUE, as in n_components=2, not {key!r}.")
            if key in model:
                raise InputError(f"{key} is given twice.")
            model[key] = _value(value)
        source = _given(
            sep=sep, decimal=decimal, encoding=encoding, skip_rows=skip_rows, sheet=sheet
        )
        source |= _given(header=False if no_header else None, missing=missing or None)
        document = _given(
            version=VERSION,
            title=title,
            author=author,
            notes=notes,
            seed=seed,
            diagnostics=False if no_diagnostics else None,
            appendix=False if no_appendix else None,
            check_with_r=check_with_r or None,
            outputs=[str(path) for path in out],
            export=export,
            templates=templates,
            data={"file": str(data), **source},
            model=[model],
        )
        run_analyses(Analysis(document))


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _value(text: str) -> Any:
    """An option's value as an analysis file would spell it. A bare word is text."""
    import tomllib

    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        try:
            return float(text)  # TOML wants a digit before the point.
        except ValueError:
            return {"True": True, "False": False}.get(text, text.strip())


def _one_or_list(values: Texts) -> str | Texts:
    return values[0] if values and len(values) == 1 else values or None
