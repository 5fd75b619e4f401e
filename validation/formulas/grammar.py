"""Seeded formulas from a grammar of every operator, function and argument.

A rule is a list of templates, in which <name> stands for another rule. Operands are pasted in
without parentheses, so that precedence decides what a formula means. Now and then an operand is
of another type than its place asks for, so that coercion does too.
"""

import random
import re
from typing import NamedTuple

from .tables import DAYS, LEVELS, NUMERALS, WORDS, draw_table

_WRONG_TYPE = 0.04
_TYPES = ("number", "logical", "factor", "text", "date")
_FORMULAS_A_TABLE = 25


def _rule(text: str) -> list[str]:
    return [template.strip() for template in re.split(r" ; |\n", text) if template.strip()]


def _quoted(*lists: list[str]) -> list[str]:
    return [f'"{word}"' for words in lists for word in words]


# These need no further operand, and end a branch.
_LEAVES = {
    "number": _rule("a ; a ; b ; b ; x.1 ; `my col` ; age ; k"),
    "logical": _rule("flag ; ok"),
    "factor": _rule("g ; g ; h ; u ; o"),
    "text": _rule("s ; s ; s ; z"),
    "date": ["day"],
    "terms": ["<variable>"],
}
_WORDS = {
    "constant": _rule("0 ; 1 ; 2 ; 2 ; 3 ; 10 ; 50 ; 0.5 ; .25 ; 1.5 ; 2L ; 1e1 ; -1 ; pi ; 0.1"),
    "positive": _rule("b ; x.1 ; `my col` ; age ; k + 1"),
    "share": _rule("age / 100 ; b / 6 ; x.1 / 2"),
    "varied": _rule("a ; b ; x.1 ; `my col` ; age ; log(b) ; day ; <number>"),
    "operand": _rule("<number> ; <constant> ; <constant>"),
    "arithmetic": _rule("+ ; - ; * ; * ; / ; %% ; %/%"),
    "relation": _rule("== ; != ; < ; <= ; > ; >= ; > ; <"),
    "equal": _rule("== ; == ; !="),
    "truth": _rule("TRUE ; FALSE ; T ; F"),
    "digits": _rule("0 ; 1 ; 1 ; 2 ; -1 ; 3 ; 1e10 ; 1.4"),
    "degree": _rule("1 ; 2 ; 2 ; 3"),
    "df": _rule("2 ; 3 ; 4 ; 5 ; 6"),
    "label": [*_quoted(*LEVELS.values(), WORDS, NUMERALS), "4", "6", "2", "'p'", "TRUE"],
    "day": _quoted(DAYS),
    "plain": _rule(
        "abs ; sin ; cos ; tanh ; atan ; asinh ; floor ; ceiling ; trunc ; sign ; round"
    ),
    "growing": _rule("exp ; expm1 ; sinh ; cosh ; tan ; plogis ; pnorm"),
    "logarithm": _rule("log ; log ; log2 ; log10 ; log1p ; sqrt ; sqrt ; acosh"),
    "inverse": _rule("qlogis ; qnorm ; asin ; acos ; atanh"),
    "summary": _rule("mean ; median ; sd ; var ; min ; max ; sum"),
    "na.rm": _rule("na.rm = TRUE ; na.rm = TRUE ; na.rm = T ; na.rm = FALSE"),
    "contrast": _rule(
        "contr.sum ; contr.helmert ; contr.poly ; contr.treatment ; contr.SAS ; sum ; helmert"
    ),
    "response": _rule(
        "y ; y ; y ; y ; y ; y ; log(y) ; I(y > 10) ; cbind(y, b) ; g ; flag ; y - a ; scale(y)"
    ),
    "start": ["", "", "", "", "", "", "0 + ", "-1 + ", "1 + "],
    "finish": [
        *[""] * 12,
        " - 1",
        " + 0",
        " - 0",
        " + offset(<number>)",
        " + offset(log(b))",
        " + y",
    ],
    "variable": _rule(
        """<column> ; <column> ; <column> ; <column> ; <column> ; <column> ; <column> ; <column>
        I(<number>) ; I(<number>) ; I(<number>) ; I(<logical>) ; I(<logical>) ; I(<date>)
        <number.call> ; <number.call> ; <basis> ; <basis> ; <factor> ; <factor> ; <text>
        is.na(<any>) ; (<number> <relation> <operand>)"""
    ),
    "column": _rule(
        "a ; a ; b ; b ; x.1 ; `my col` ; age ; k ; flag ; ok ; g ; g ; h ; u ; o ; s ; day"
    ),
    "any": [f"<{name}>" for name in _TYPES],
    "number.call": _rule(
        """<plain>(<number>) ; <plain>(<number>) ; <growing>(<share>) ; <growing>(<logical>)
        <logarithm>(<positive>) ; <logarithm>(<positive>) ; <logarithm>(<number>)
        <inverse>(<share>) ; log(<positive>, <df>) ; log(base = 10, <positive>) ; log(b, b = 2)
        floor(log(10^k, 10)) ; round(<number>, <digits>) ; round(digits = <digits>, x = <number>)
        round(x.1, 1) ; signif(<number>, <degree>) ; signif(<number>) ; round(b, k)
        pmax(<number>, <operand>) ; pmin(<operand>, <number>, <operand>) ; pmax(<logical>, 0)
        pmax(<number>, <operand>, <na.rm>) ; pmin(<logical>, <logical>)
        ifelse(<logical>, <operand>, <operand>) ; ifelse(<logical>, <number>, NA)
        ifelse(no = <operand>, <logical>, y = <number>) ; ifelse(is.na(a), 0, a)
        ifelse(<logical>, <logical>, <operand>) ; ifelse(<number>, 1, <operand>)
        as.numeric(<any>) ; as.integer(<any>) ; as.double(<logical>) ; as.numeric(as.character(h))
        scale(<number>) ; scale(<number>, <truth>, <truth>) ; scale(<number>, scale = <truth>)
        scale(<number>, center = <constant>, scale = 2) ; scale(<number>, c = 5)
        cut(<varied>, <df>, labels = FALSE)"""
    ),
    "basis": _rule(
        """poly(<varied>, <degree>) ; poly(<varied>, degree = <degree>) ; poly(<varied>)
        poly(<number>, <degree>, raw = <truth>) ; poly(a, b, degree = 2) ; stats::poly(age, 2)
        poly(a, age, b, degree = <degree>, raw = TRUE) ; scale(cbind(<number>, <number>))
        bs(<varied>) ; bs(<varied>, <df>) ; bs(<varied>, df = <df>, degree = <degree>)
        bs(b, 5, 2) ; bs(age, knots = c(50, 40), deg = <degree>) ; bs(k, df = 6, degree = 1)
        bs(<varied>, df = 6, intercept = <truth>) ; bs(b, df = 5, Boundary.knots = c(1, 4))
        bs(a, df = NULL, knots = 0) ; ns(<varied>, <df>) ; ns(<varied>, df = <df>) ; ns(<varied>)
        splines::ns(<varied>, df = <df>, intercept = <truth>) ; ns(age, knots = seq(35, 65, 15))
        ns(b, df = <df>, B = c(1, 4)) ; ns(a, knots = quantile(a, c(.3, .6), na.rm = TRUE))
        cbind(<number>, <number>) ; I(poly(<number>, 2, raw = TRUE) * <operand>)"""
    ),
}
_BRANCHES = {
    "number": _rule(
        """<number> <arithmetic> <operand> ; <number> <arithmetic> <operand> ; (<number>)
        <operand> <arithmetic> <number> <arithmetic> <operand> ; -<number> ; +<number>
        <number>^<degree> ; b^-<degree> ; 2^x.1^2 ; <number>**2 ; <number>^0 ; <positive>^0.5
        <number> * (<logical>) ; (<logical>) + (<logical>) ; <number> * !<logical>
        <number> - <summary>(<number>, <na.rm>) ; <date> - as.Date(<day>)
        <number.call> ; <number.call> ; <number.call> ; <number.call> ; <number.call>"""
    ),
    "logical": _rule(
        """<number> <relation> <operand> ; <number> <relation> <operand> ; (<logical>)
        <number> <relation> <operand> ; <number> <relation> <summary>(<number>, <na.rm>)
        <logical> & <logical> ; <logical> | <logical> ; !<logical> ; !<number> ; <logical> | NA
        <logical> | <logical> & <logical> ; xor(<logical>, <logical>) ; <number> & <logical>
        <factor> <equal> <label> ; <text> <equal> <label> ; <label> <equal> <factor> ; h == k
        g <equal> "p" ; h <equal> 4 ; u == "u " ; k <equal> "2" ; x.1 == "0.5" ; s == "NA"
        o <relation> "mid" ; "high" <relation> o ; <text> <equal> <text> ; flag == "TRUE"
        <date> <relation> <day> ; <date> <relation> as.Date(<day>) ; day > 18420
        <number> %in% c(0, 1, <constant>) ; <factor> %in% c(<label>, <label>, "p") ; k %in% 1:2
        <text> %in% c(<label>, "ant", NA) ; <number> %in% c(NA, 2) ; !age %in% 30:50 ; k %in% h
        <date> %in% as.Date(c(<day>, <day>)) ; day %in% c(<day>, <day>) ; k %in% c("1", "10")
        is.na(<any>) ; is.finite(<number>) ; as.logical(<number>) ; <logical> <equal> <truth>
        ifelse(<logical>, <truth>, <logical>) ; cbind(<logical>) ; <number> == "100000"
        round(<date>) == <day> ; <date> %in% <constant>"""
    ),
    "factor": _rule(
        """factor(k) ; factor(<logical>) ; factor(<factor>) ; factor(<text>) ; as.factor(<any>)
        factor(round(<number> / 3) %% 3) ; factor(k, levels = c(10, 2, 1, 0)) ; factor(k, 0:2)
        factor(g, c("r", "p", "q"), c("R", "P", "Q")) ; factor(k, labels = c("w", "x", "x", "z"))
        factor(<factor>, ordered = <truth>) ; factor(h, labels = "L") ; factor(h, exclude = 6)
        ordered(k) ; as.ordered(<factor>) ; ordered(s, levels = c("cow", "ant", "Bee"))
        relevel(g, "r") ; relevel(<factor>, ref = 2) ; relevel(factor(k), ref = "2")
        relevel(ref = <degree>, factor(<text>)) ; C(<factor>, <contrast>) ; C(<factor>)
        droplevels(<factor>) ; addNA(<factor>) ; addNA(<logical>) ; interaction(<factor>, <logical>)
        interaction(g, <text>, drop = TRUE, sep = "_") ; cut(<number>, <df>) ; cut(age, 3)
        cut(age, c(20, 40, 60, 80)) ; cut(<number>, breaks = c(-Inf, 0, 1, Inf), right = <truth>)
        cut(k, c(0, 1, 2, 10), include.lowest = <truth>, right = <truth>)
        cut(x.1, seq(0, 1.5, by = 0.3)) ; cut(b, seq(0, 5, length.out = 4), dig.lab = 2)
        cut(x.1, quantile(x.1, na.rm = TRUE), include = TRUE)
        cut(b, quantile(b, 0:3 / 3, na.rm = TRUE), c("lo", "mid", "hi"), TRUE)
        cut(<number>, 3, ordered_result = TRUE) ; factor(k * 1e4) ; factor(<date>)"""
    ),
    "text": _rule(
        """ifelse(<logical>, "yes", "no") ; ifelse(<logical>, <text>, "other") ; as.character(<any>)
        ifelse(<logical>, "many", k) ; ifelse(<logical>, <label>, NA) ; as.character(<factor>)"""
    ),
    "date": _rule("<date> + <df> ; <date> - age ; pmax(<date>, as.Date(<day>)) ; as.Date(<date>)"),
    "terms": _rule(
        """<terms> + <terms> ; <terms> + <terms> ; <terms> + <terms> + <terms> ; (<terms>)
        <terms> * <terms> ; <terms> * <terms> ; <terms>:<terms> ; <terms>:<terms>
        <terms> / <terms> ; <terms> %in% <terms> ; (<terms> + <terms>)^2 ; (a + g + flag)^3
        (<terms>):(<terms>) ; (<terms>) / (<terms>) ; <terms> - <column> ; <terms> + (b - 1)
        g * a * flag - <column>:<column> ; <terms> - (<column> - 1) ; <terms> + <terms>^2
        . - day - z ; (. - day - z - h - u - o - s):<column>"""
    ),
}
_DEPTHS = {"terms": 2, "value": 3}


class Case(NamedTuple):
    formula: str
    table: int  # its position among the tables


def generate(seed: int, count: int) -> tuple[list[Case], list[dict]]:
    """Distinct formulas, and the tables that they are for."""
    rng = random.Random(seed)
    tables = [draw_table(rng) for _ in range(-(-count // _FORMULAS_A_TABLE))]
    formulas: dict[str, None] = {}
    while len(formulas) < count:
        formulas[_fill("<response> ~ <start><terms><finish>", rng, **_DEPTHS)] = None
    return [Case(text, at // _FORMULAS_A_TABLE) for at, text in enumerate(formulas)], tables


def _fill(template: str, rng: random.Random, terms: int, value: int) -> str:
    """`terms` and `value` are how much deeper the terms, and the values in them, may nest."""

    def choose(match: re.Match) -> str:
        name = match[1]
        if name in _WORDS:
            return _fill(rng.choice(_WORDS[name]), rng, terms, value)
        if name == "terms":
            branches = rng.random() < 0.45 * terms
            return _fill(
                rng.choice((_BRANCHES if branches else _LEAVES)[name]), rng, terms - 1, value
            )
        name = rng.choice(_TYPES) if rng.random() < _WRONG_TYPE else name
        branches = rng.random() < 0.1 * value**2
        return _fill(rng.choice((_BRANCHES if branches else _LEAVES)[name]), rng, terms, value - 1)

    return re.sub(r"<([a-z.]+)>", choose, template)
